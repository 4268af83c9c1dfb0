//! Whether the containers that a finding reaches are those that an entry and its pins are for.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};

use super::miss::Miss;
use crate::checks::{Finding, Recipients, Values};
use crate::exemption::pins::departure::Volumes;
use crate::exemption::pins::program::Program;
use crate::exemption::spec::value::Given;
use crate::exemption::spec::{Allow, Pin, image};
use crate::exemption::{Entry, Exemption, is_listed};
use crate::pod::{Container, ContainerKind, ContainerRef, Pod};

/// The steps that one matching may take, each about one comparison of short texts. That is enough
/// for the largest pod under a few exemptions, and for an ordinary pod under thousands. Once they
/// are spent nothing more is excused, so no pod and no number of exemptions can stall a review.
const MOST_STEPS: usize = 2_000_000;
/// The steps that remembering an answer counts as, which bounds the memory too.
const STEPS_TO_REMEMBER: usize = 32;
/// Up to here, searching a list of names costs no more than an index of it would.
const SHORT_LIST: usize = 16;

/// What is costly to answer twice. Exemptions and entries are known by their addresses.
#[derive(PartialEq, Eq, Hash)]
enum Question<'a> {
    /// Whether a container, or else every one, matches the pins.
    Pins(*const Exemption, Option<ContainerRef>),
    /// Whether all that can write a container's volumes match the pins.
    Neighbours(*const Exemption, ContainerRef),
    /// Whether all that can write a volume do; if the flag is set, only the debug containers.
    Writers(*const Exemption, &'a str, bool),
    /// Whether any container is one that the entry is for.
    Entry(*const Allow),
}

pub struct Fit<'a> {
    pod: &'a Pod<'a>,
    recipients: Recipients<'a>,
    /// Only the debug containers are judged; and all that count are new.
    is_debugging: bool,
    /// The debug containers, by the name of the container that they target.
    debuggers: HashMap<&'a str, Vec<ContainerRef>>,
    volumes: OnceCell<Volumes<'a>>,
    exposed: OnceCell<HashSet<ContainerRef>>,
    programs: RefCell<HashMap<ContainerRef, Result<Program<'a>, &'static str>>>,
    answers: RefCell<HashMap<Question<'a>, Option<Miss<'a>>>>,
    long_lists: RefCell<HashMap<*const Allow, HashSet<&'a str>>>,
    steps_left: Cell<usize>,
}

/// Findings in a row that differ only in their values.
pub struct Siblings<'f> {
    pub findings: &'f [Finding<'f>],
    pub recipients: Cow<'f, [ContainerRef]>,
    pod: &'f Pod<'f>,
    values: OnceCell<Vec<Given<'f>>>,
}

impl<'f> Siblings<'f> {
    pub fn first(&self) -> &'f Finding<'f> {
        &self.findings[0]
    }

    pub fn values(&self) -> &[Given<'f>] {
        self.values.get_or_init(|| self.findings.iter().map(|it| Given::of(it, self.pod)).collect())
    }
}

/// The containers that must match a pin, for a pinned exemption to excuse these findings.
pub fn needing_pins(pod: &Pod, findings: &[Finding]) -> BTreeSet<ContainerRef> {
    let fit = Fit::new(pod, None);
    let mut needy = BTreeSet::new();
    for siblings in fit.siblings(findings) {
        if fit.shares_processes() && !siblings.recipients.is_empty() {
            return fit.recipients.all().iter().copied().collect();
        }
        needy.extend(fit.sharing_in(&siblings));
    }
    let volumes: HashSet<_> = needy.iter().flat_map(|at| fit.writable_volumes(*at)).collect();
    needy.extend(volumes.into_iter().flat_map(|volume| fit.recipients.writers_of(volume)));
    if needy.is_empty() && !findings.is_empty() {
        needy.extend(fit.recipients.all().first());
    }
    needy
}

impl<'a> Fit<'a> {
    pub fn new(pod: &'a Pod<'a>, added: Option<&[ContainerRef]>) -> Self {
        let counts = |at: ContainerRef| {
            !at.is_ephemeral() || added.is_none_or(|added| added.binary_search(&at).is_ok())
        };
        let recipients = Recipients::among(pod, counts);
        let mut debuggers = HashMap::<_, Vec<_>>::new();
        for at in only_ephemeral(recipients.all()) {
            debuggers.entry(&*pod.container(*at).target).or_default().push(*at);
        }
        Self {
            pod,
            recipients,
            is_debugging: added.is_some_and(|added| !added.is_empty()),
            debuggers,
            volumes: OnceCell::new(),
            exposed: OnceCell::new(),
            programs: RefCell::default(),
            answers: RefCell::default(),
            long_lists: RefCell::default(),
            steps_left: Cell::new(MOST_STEPS),
        }
    }

    pub fn siblings<'f>(
        &'f self,
        findings: &'f [Finding<'f>],
    ) -> impl Iterator<Item = Siblings<'f>> {
        findings.chunk_by(Finding::is_sibling_of).map(|findings| Siblings {
            findings,
            recipients: self.recipients.of(&findings[0]),
            pod: self.pod,
            values: OnceCell::new(),
        })
    }

    /// False if there are not that many steps left.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.steps_left.get() == 0
    }

    pub fn spend_on_values(&self, entry: Entry, siblings: &Siblings) -> bool {
        let values = entry.allow.values.as_ref().map_or(0, Vec::len);
        let is_parsed = matches!(entry.control.values, Values::Ports | Values::HostPaths);
        let each = 1 + if is_parsed { values * 2 } else { values / 16 };
        self.spend(siblings.findings.len().saturating_mul(each))
    }

    pub fn is_reached_by_update(&self, siblings: &Siblings) -> bool {
        match self.is_debugging {
            true => self.debug_containers_reached(siblings).next().is_some(),
            false => siblings.first().container().is_none() || !siblings.recipients.is_empty(),
        }
    }

    /// Those that get the finding, or share processes with a container that does.
    pub fn debug_containers_reached<'f, 's>(
        &'f self,
        of: &'f Siblings<'s>,
    ) -> impl Iterator<Item = ContainerRef> + use<'f, 's, 'a> {
        let (direct, targets) = match self.shares_processes() && !of.recipients.is_empty() {
            true => (self.recipients.all(), &[][..]),
            false => (&*of.recipients, &*of.recipients),
        };
        let targeting = targets.iter().flat_map(|at| self.debuggers_of(*at));
        only_ephemeral(direct).iter().chain(targeting).copied()
    }

    /// Those that get the finding, and the debug containers that it reaches through them.
    fn sharing_in<'f, 's>(
        &'f self,
        of: &'f Siblings<'s>,
    ) -> impl Iterator<Item = ContainerRef> + use<'f, 's, 'a> {
        let own = of.recipients.iter().copied().filter(|at| !at.is_ephemeral());
        own.chain(self.debug_containers_reached(of))
    }

    /// Whether a new debug container can write a volume of a container that gets the finding.
    pub fn is_exposed(&self, of: &Siblings) -> bool {
        let is_exposed = |at: &ContainerRef| {
            let mut writers = self.writable_volumes(*at).map(|it| self.recipients.writers_of(it));
            writers.any(|writers| !only_ephemeral(writers).is_empty())
        };
        let exposed = || self.recipients.all().iter().copied().filter(is_exposed).collect();
        self.is_debugging
            && of.recipients.iter().any(|at| self.exposed.get_or_init(exposed).contains(at))
    }

    fn writable_volumes(&self, of: ContainerRef) -> impl Iterator<Item = &'a str> {
        self.volumes().writable(self.pod.container(of))
    }

    fn volumes(&self) -> &Volumes<'a> {
        self.volumes.get_or_init(|| Volumes::of(self.pod))
    }

    fn shares_processes(&self) -> bool {
        self.pod.spec.share_process_namespace == Some(true)
    }

    fn debuggers_of(&self, at: ContainerRef) -> &[ContainerRef] {
        self.debuggers.get(&*self.pod.container(at).name).map_or(&[], Vec::as_slice)
    }

    /// Why an entry that names the findings' values does not allow them.
    pub fn miss(&self, by: &'a Exemption, entry: Entry<'a>, of: &Siblings) -> Option<Miss<'a>> {
        let (allow, control, finding) = (entry.allow, entry.control.name, of.first());
        let is_debuggers_own = finding.container().is_some_and(ContainerRef::is_ephemeral);
        if is_debuggers_own && !allow.ephemeral && !allow.ephemeral_only {
            return Some(Miss::Ephemeral(control));
        }
        let is_for_others = of.recipients.first().is_none_or(|at| !at.is_ephemeral());
        if allow.ephemeral_only && is_for_others && !self.is_debugging {
            return Some(Miss::EphemeralOnly(control));
        }
        if of.recipients.is_empty() {
            return self.miss_of_all(by, entry);
        }
        let is_written = || allow.read_only && !self.recipients.only_read(finding);
        let miss = self.entry_miss(entry, of).or_else(|| self.pins_miss(by, of));
        miss.or_else(|| is_written().then_some(Miss::Writable))
    }

    /// A finding can give nothing to any container, but a narrowed entry is still not for every pod.
    fn miss_of_all(&self, by: &'a Exemption, entry: Entry<'a>) -> Option<Miss<'a>> {
        self.remembered(Question::Entry(entry.allow), || {
            let mut misses = self.recipients.all().iter().map(|at| self.miss_of(by, entry, *at));
            let first = misses.next()??;
            misses.all(|miss| miss.is_some()).then_some(first)
        })
    }

    pub fn suits_some_container(&self, exemption: &'a Exemption, entry: Entry<'a>) -> bool {
        let all = self.recipients.all();
        let eligible = if entry.allow.ephemeral_only { only_ephemeral(all) } else { all };
        let mut eligible = eligible.iter().take_while(|_| self.spend(1));
        eligible.any(|at| self.miss_of(exemption, entry, *at).is_none())
    }

    fn miss_of(&self, by: &'a Exemption, entry: Entry<'a>, at: ContainerRef) -> Option<Miss<'a>> {
        self.narrowing_miss(entry, at).or_else(|| self.pin_miss(by, at))
    }

    fn entry_miss(&self, entry: Entry<'a>, of: &Siblings) -> Option<Miss<'a>> {
        let miss = |at| self.narrowing_miss(entry, at);
        match only_ephemeral(&of.recipients) {
            _ if !entry.is_narrowed() => None,
            _ if !self.is_debugging => of.recipients.iter().copied().find_map(miss),
            // It is the finding of a container whose processes or volumes a debug container shares.
            [] if entry.allow.ephemeral_only && self.is_exposed(of) => {
                only_ephemeral(self.recipients.all()).iter().copied().find_map(miss)
            }
            [] if entry.allow.ephemeral_only => self.debug_containers_reached(of).find_map(miss),
            [] => of.recipients.iter().copied().find_map(miss),
            added => added.iter().copied().find_map(miss),
        }
    }

    pub fn narrowing_miss(&self, entry: Entry<'a>, at: ContainerRef) -> Option<Miss<'a>> {
        let (container, control) = (self.pod.container(at), entry.control.name);
        let images = entry.allow.images.as_ref();
        let is_allowed =
            |images: &Vec<String>| images.iter().any(|it| image::matches(it, &container.image));
        let is_named = self.names(entry.allow, &container.name);
        if !self.spend(2 + images.map_or(0, Vec::len) * steps_for_image(container)) {
            Some(Miss::TooLarge)
        } else if !is_named {
            Some(Miss::Container(control, at))
        } else if !images.is_none_or(is_allowed) {
            Some(Miss::Image(control, at))
        } else {
            None
        }
    }

    /// An entry may list as many containers as a pod has.
    fn names(&self, allow: &'a Allow, container: &str) -> bool {
        let Some(names) = allow.containers.as_ref().filter(|it| it.len() > SHORT_LIST) else {
            return is_listed(&allow.containers, container);
        };
        let index = || names.iter().take_while(|_| self.spend(2)).map(String::as_str).collect();
        self.long_lists.borrow_mut().entry(allow).or_insert_with(index).contains(container)
    }

    fn pins_miss(&self, by: &'a Exemption, of: &Siblings) -> Option<Miss<'a>> {
        by.spec.pins.as_ref()?;
        let miss = |at| self.pin_miss(by, at);
        if self.shares_processes() {
            return self.remembered(Question::Pins(by, None), || {
                self.recipients.all().iter().copied().find_map(miss)
            });
        }
        let own = self.sharing_in(of).filter(|at| self.is_judged(*at)).find_map(miss);
        own.or_else(|| self.sharing_in(of).find_map(|at| self.neighbours_miss(by, at)))
    }

    fn is_judged(&self, at: ContainerRef) -> bool {
        at.is_ephemeral() || !self.is_debugging
    }

    /// Whoever can write a pinned container's volume may choose what it runs, and so needs a pin too.
    fn neighbours_miss(&self, by: &'a Exemption, at: ContainerRef) -> Option<Miss<'a>> {
        let is_earlier = !self.is_judged(at);
        let writers_miss = |volume| {
            let writers = self.recipients.writers_of(volume);
            let writers = if is_earlier { only_ephemeral(writers) } else { writers };
            if writers.is_empty() || writers == [at] {
                return None;
            }
            self.remembered(Question::Writers(by, volume, is_earlier), || {
                let miss = writers.iter().find_map(|writer| self.pin_miss(by, *writer))?;
                Some(Miss::Writer(volume, miss.into()))
            })
        };
        self.remembered(Question::Neighbours(by, at), || {
            match self.spend(self.pod.container(at).mounts.len()) {
                true => self.writable_volumes(at).find_map(writers_miss),
                false => Some(Miss::TooLarge),
            }
        })
    }

    /// Why a container matches none of the exemption's pins, if it has pins.
    pub fn pin_miss(&self, by: &'a Exemption, at: ContainerRef) -> Option<Miss<'a>> {
        let (pins, container) = (by.spec.pins.as_ref()?, self.pod.container(at));
        if !self.spend(pins.len() * steps_for_image(container)) {
            return Some(Miss::TooLarge);
        }
        let for_image = || pins.iter().filter(|pin| image::matches(&pin.image, &container.image));
        let mut own = for_image().filter(|pin| pin.is_for(container)).peekable();
        match own.peek() {
            Some(_) => self.remembered(Question::Pins(by, Some(at)), || self.departure(own, at)),
            None if for_image().next().is_some() => Some(Miss::PinnedContainer(at)),
            None => Some(Miss::PinnedImage(at)),
        }
    }

    pub fn departure(
        &self,
        pins: impl Iterator<Item = &'a Pin>,
        at: ContainerRef,
    ) -> Option<Miss<'a>> {
        let container = self.pod.container(at);
        let mut programs = self.programs.borrow_mut();
        let program = match programs.entry(at).or_insert_with(|| Program::of(container)) {
            Ok(program) => program,
            Err(field) => return Some(Miss::Unreadable(at, field)),
        };
        let volumes = self.volumes();
        let mut furthest = None;
        for pin in pins {
            if !self.spend(pin.comparisons(container, program)) {
                return Some(Miss::TooLarge);
            }
            furthest = furthest.max(Some(pin.departure(container, program, volumes)?));
        }
        furthest.map(|departure| Miss::Departure(at, departure))
    }

    fn remembered(
        &self,
        key: Question<'a>,
        find: impl FnOnce() -> Option<Miss<'a>>,
    ) -> Option<Miss<'a>> {
        if let Some(known) = self.answers.borrow().get(&key) {
            return known.clone();
        }
        if !self.spend(STEPS_TO_REMEMBER) {
            return Some(Miss::TooLarge);
        }
        let miss = find();
        self.answers.borrow_mut().insert(key, miss.clone());
        miss
    }
}

fn steps_for_image(container: &Container) -> usize {
    2 + container.image.len() / 16
}

/// They come last in a pod's order.
fn only_ephemeral(containers: &[ContainerRef]) -> &[ContainerRef] {
    &containers[containers.partition_point(|at| at.kind != ContainerKind::Ephemeral)..]
}

#[cfg(test)]
mod tests;
