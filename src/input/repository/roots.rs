//! Finds the roots, and has each built once.
//!
//! A folder that a deployer deploys is not also built bare. But deployers are themselves built from
//! folders, and Flux's first one deploys the folder that holds it. So the search starts from what
//! no deployer seems to claim, and follows the deployers that each build gives. Only then does it
//! take up what is left.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::build::Builder;
use super::clusters::{Cluster, Placed};
use super::deploy::catalog::{Catalog, Provenance};
use super::deploy::kinds::{self, Deployer};
use super::deploy::plan::{Job, Plan};
use super::deploy::site::Site;
use super::deploy::{argo, flux};
use super::fetch::digest;
use super::root::{Root, Subject, Usage};
use super::seeds::{Seed, Seeds, Start};
use crate::input::manifest::Object;

/// A search begins again if it built something bare that turns out to be deployed.
const MOST_PASSES: usize = 3;

/// Told how many roots are built, and of how many.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub struct Search<'a> {
    pub builder: &'a Builder<'a>,
    pub progress: Progress<'a>,
    pub is_wanted: &'a dyn Fn(&Plan) -> bool,
    pub is_changed: &'a dyn Fn(&Path) -> bool,
    /// By key.
    pub built: HashMap<u128, Arc<Root>>,
}

/// A deployer that is yet to be followed.
struct Lead {
    deployer: Object,
    provenance: Provenance,
    lineage: Lineage,
}

/// The deployers that led to one, each with what it deploys.
type Lineage = Vec<(Identity, Option<PathBuf>)>;

impl Lead {
    fn as_written(file: &Path, deployer: &Object) -> Self {
        Self {
            deployer: deployer.clone(),
            provenance: Provenance::of_file(file),
            lineage: Vec::new(),
        }
    }
}

/// A deployer's file, line and name, which patches seldom change.
type Identity = (Arc<str>, usize, String);

fn identity(deployer: &Object) -> Identity {
    (deployer.file.clone(), deployer.position().line, deployer.name().to_owned())
}

/// A plan, with all that building it takes.
struct Order<'a> {
    key: u128,
    plan: &'a Plan,
    subject: Subject,
    source: Option<&'a Object>,
}

struct Planned {
    plans: Vec<Plan>,
    source: Option<Object>,
    /// The least patient are built first, as they may give what the others wait for.
    patience: u8,
    /// The deployer changed, or its values or variables did.
    is_changed: bool,
}

#[derive(Default)]
struct Pass {
    catalog: Catalog,
    leads: Vec<Lead>,
    /// Each root once for each cluster that has it.
    placed: Vec<(u128, Provenance)>,
    places: HashMap<(u128, Cluster), usize>,
    /// The files and charts that deployed roots are made of.
    covered: HashSet<PathBuf>,
}

impl Search<'_> {
    pub fn run(mut self, seeds: &Seeds) -> Vec<Placed> {
        let mut claimed = HashSet::new();
        let mut self_deployers = Vec::new();
        for (file, deployer) in &seeds.deployers {
            let planned = self.plan(&Lead::as_written(file, deployer), &seeds.catalog);
            for target in planned.plans.iter().filter_map(Plan::target) {
                if file.starts_with(target) {
                    let mut lead = Lead::as_written(file, deployer);
                    lead.provenance.cluster = target.into();
                    self_deployers.push(lead);
                }
                claimed.insert(target.to_owned());
            }
        }
        // The one that `flux bootstrap` writes deploys any others, and so goes first.
        self_deployers.sort_by_key(|lead| {
            (lead.deployer.name() != "flux-system", lead.provenance.cluster.clone())
        });
        let is_claimed = |seed: &Seed| seed.path.ancestors().any(|folder| claimed.contains(folder));
        let mut turns: Vec<_> =
            seeds.all.iter().map(|seed| (usize::from(is_claimed(seed)), seed)).collect();

        let mut pass = Pass::default();
        for _ in 0..MOST_PASSES {
            pass = Pass { catalog: seeds.catalog.clone(), ..Pass::default() };
            let mut started = HashSet::new();
            for now in 0..=MOST_PASSES {
                let due = turns.iter().filter(|(turn, seed)| *turn == now && !pass.covers(seed));
                let due: Vec<_> = due.map(|(_, seed)| *seed).collect();
                started.extend(due.iter().map(|seed| &seed.path));
                self.start(&mut pass, &due);
                if now == 0 {
                    self_deployers.iter().for_each(|lead| self.bootstrap(&mut pass, lead));
                }
            }
            let early = turns
                .iter_mut()
                .filter(|(_, seed)| started.contains(&seed.path) && pass.covers(seed));
            if early.map(|(turn, _)| *turn += 1).count() == 0 {
                break;
            }
        }
        self.finish(pass)
    }

    fn finish(mut self, mut pass: Pass) -> Vec<Placed> {
        pass.placed.retain(|(key, from)| {
            self.built[key].deployer().is_some() || !pass.covered.contains(&*from.seed)
        });
        let roots: Vec<_> = pass.placed.iter().map(|(key, _)| self.built[key].clone()).collect();
        // Then only a root that several clusters have is copied.
        self.built.clear();
        let placed = roots.into_iter().zip(pass.placed).map(|(root, (_, from))| Placed {
            root: Arc::unwrap_or_clone(root),
            cluster: from.cluster,
            is_changed: from.is_changed,
        });
        placed.collect()
    }

    fn start(&mut self, pass: &mut Pass, seeds: &[&Seed]) {
        let (mut orders, mut origins) = (Vec::new(), Vec::new());
        for Seed { path, start } in seeds {
            match start {
                Start::Plain(deployers) => {
                    pass.leads
                        .extend(deployers.iter().map(|deployer| Lead::as_written(path, deployer)));
                }
                Start::Bare(plan, skipped) => {
                    let subject = Subject::Bare(skipped.clone());
                    orders.push(Order { key: digest(plan), plan, subject, source: None });
                    let cluster = plan.target().unwrap_or(path).into();
                    origins.push(Provenance { cluster, ..Provenance::of_file(path) });
                }
            }
        }
        for (key, from) in self.build(orders).into_iter().zip(origins) {
            self.place(pass, key, from, &Vec::new());
        }
        self.follow(pass);
    }

    /// Follows a deployer that deploys itself, in the form that it gives itself.
    fn bootstrap(&mut self, pass: &mut Pass, written: &Lead) {
        if pass.covered.contains(&*written.provenance.seed) {
            return;
        }
        let planned = self.plan(written, &pass.catalog);
        for key in self.build(self.orders(written, &planned).collect()) {
            let given = self.built[&key].gitops.iter();
            for own in given.filter(|given| identity(given) == identity(&written.deployer)) {
                let provenance = written.provenance.clone();
                pass.leads.push(Lead { deployer: own.clone(), provenance, lineage: Vec::new() });
            }
        }
        self.follow(pass);
    }

    fn follow(&mut self, pass: &mut Pass) {
        while !pass.leads.is_empty() {
            let leads = std::mem::take(&mut pass.leads).into_iter();
            let mut all: Vec<_> =
                leads.map(|lead| (self.plan(&lead, &pass.catalog), lead)).collect();
            let least = all.iter().map(|(planned, _)| planned.patience).min();
            let waiting = all.extract_if(.., |(planned, _)| Some(planned.patience) != least);
            pass.leads = waiting.map(|(_, lead)| lead).collect();

            let orders = all.iter().flat_map(|(planned, lead)| self.orders(lead, planned));
            let mut keys = self.build(orders.collect()).into_iter();
            for (planned, Lead { deployer, mut provenance, lineage }) in all {
                provenance.is_changed |= planned.is_changed;
                let destination = &deployer.value["spec"]["destination"];
                if let Some(name) =
                    kinds::first_text(&[&destination["name"], &destination["server"]])
                {
                    provenance.cluster = Path::new(&name).into();
                }
                for (plan, key) in planned.plans.iter().zip(&mut keys) {
                    let mut lineage = lineage.clone();
                    lineage.push((identity(&deployer), plan.target().map(Path::to_owned)));
                    self.place(pass, key, provenance.clone(), &lineage);
                }
            }
        }
    }

    fn plan(&self, lead: &Lead, catalog: &Catalog) -> Planned {
        let mut site = Site {
            deployer: &lead.deployer,
            provenance: &lead.provenance,
            tops: self.builder.repository.tops_of(&lead.provenance.seed),
            repository: &self.builder.repository,
            catalog,
            default_namespace: &self.builder.selection.namespace,
            awaited: Vec::new(),
            settings: Vec::new(),
            source: None,
        };
        let skip = |reason| Plan::from(Job::Skip(reason, None));
        let kind = Deployer::of(&lead.deployer);
        let mut plans = match kind {
            Some(Deployer::Kustomization) => {
                vec![flux::kustomization(&mut site).unwrap_or_else(skip)]
            }
            Some(Deployer::HelmRelease) => vec![flux::helm_release(&mut site).unwrap_or_else(skip)],
            Some(Deployer::Application) => argo::application(&site),
            _ => argo::application_set(&site),
        };
        // A chart can give a deployer of itself under a new name each time.
        for plan in &mut plans {
            let is_same = |(_, target): &&(_, Option<PathBuf>)| target.as_deref() == plan.target();
            if lead.lineage.iter().filter(is_same).count() > 2 {
                *plan = skip("it deploys again what led to it".into());
            }
        }
        plans.retain(self.is_wanted);
        let patience = match (&site.awaited[..], kind) {
            ([], _) => 0,
            (_, Some(Deployer::HelmRelease)) => 3,
            ([source], _) if source == "GitRepository" => 1,
            _ => 2,
        };
        let mut origins = site.settings.into_iter().chain([&lead.provenance]);
        let is_changed = origins.any(|from| from.is_changed || (self.is_changed)(&from.seed));
        Planned { plans, source: site.source.cloned(), patience, is_changed }
    }

    fn orders<'p>(
        &self,
        lead: &'p Lead,
        planned: &'p Planned,
    ) -> impl Iterator<Item = Order<'p>> + use<'p> {
        let namespace = self.builder.selection.namespace.clone();
        planned.plans.iter().map(move |plan| Order {
            key: digest(&(plan, identity(&lead.deployer), lead.deployer.namespace())),
            plan,
            subject: Subject::Deployer(lead.deployer.clone().into(), namespace.clone()),
            source: planned.source.as_ref(),
        })
    }

    /// Builds those that are not built yet, side by side, and gives the keys of all.
    fn build(&mut self, mut orders: Vec<Order>) -> Vec<u128> {
        let keys = orders.iter().map(|order| order.key).collect();
        let mut seen = HashSet::new();
        orders.retain(|order| !self.built.contains_key(&order.key) && seen.insert(order.key));
        let Self { builder, progress, .. } = *self;
        let done = AtomicUsize::new(self.built.len());
        let total = self.built.len() + orders.len();
        let build = |order: Order| {
            progress(done.load(Ordering::Relaxed), total);
            let mut root = Root::new(order.subject, order.key);
            order.plan.build(&mut root, order.source, builder);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            (order.key, Arc::new(root))
        };
        self.built.par_extend(orders.into_par_iter().with_max_len(1).map(build));
        keys
    }

    /// Takes a built root into the pass.
    fn place(&self, pass: &mut Pass, key: u128, mut provenance: Provenance, lineage: &Lineage) {
        let root = &self.built[&key];
        let ingredients = root.ingredients.resources.iter().chain(&root.ingredients.others);
        provenance.is_changed |= ingredients.clone().any(|path| (self.is_changed)(path));
        provenance.root = Some(key);
        let place =
            *pass.places.entry((key, provenance.cluster.clone())).or_insert(pass.placed.len());
        if let Some((_, earlier)) = pass.placed.get_mut(place) {
            earlier.is_changed |= provenance.is_changed;
            return;
        }
        if root.deployer().is_some() && root.ingredients.usage != Usage::Possible {
            pass.covered.extend(ingredients.cloned());
        }
        for object in &root.gitops {
            if !kinds::is_deployer(object) {
                pass.catalog.add(object, &provenance);
            } else if lineage.iter().all(|(earlier, _)| *earlier != identity(object)) {
                let provenance = provenance.clone();
                pass.leads.push(Lead {
                    deployer: object.clone(),
                    provenance,
                    lineage: lineage.clone(),
                });
            }
        }
        pass.placed.push((key, provenance));
    }
}

impl Pass {
    fn covers(&self, seed: &Seed) -> bool {
        self.covered.contains(&seed.path)
    }
}
