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
#[derive(Clone)]
struct Lead {
    deployer: Object,
    provenance: Provenance,
    /// The seed that it comes from.
    seed: Arc<Path>,
    /// The deployers that led to it, each with what it deploys.
    lineage: Vec<(Identity, Option<PathBuf>)>,
    is_changed: bool,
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
}

#[derive(Default)]
struct Pass {
    catalog: Catalog,
    leads: Vec<Lead>,
    /// Each root by its key and its cluster, with whether a changed file feeds it.
    placed: Vec<(u128, Cluster, bool)>,
    places: HashMap<(u128, Cluster), usize>,
    /// The files and charts that deployed roots are made of.
    covered: HashSet<PathBuf>,
}

impl Search<'_> {
    pub fn run(mut self, seeds: &Seeds) -> Vec<Placed> {
        let mut claimed = HashSet::new();
        let mut first_deployers = Vec::new();
        for (file, deployer) in &seeds.deployers {
            let lead = self.lead(file, deployer);
            for target in self.plan(&lead, &seeds.catalog).plans.iter().filter_map(Plan::target) {
                first_deployers
                    .extend(file.starts_with(target).then(|| (target.to_owned(), lead.clone())));
                claimed.insert(target.to_owned());
            }
        }
        // The one that `flux bootstrap` writes deploys any others, and so goes first.
        first_deployers
            .sort_by_key(|(folder, lead)| (lead.deployer.name() != "flux-system", folder.clone()));
        let is_claimed = |seed: &Seed| seed.path.ancestors().any(|folder| claimed.contains(folder));
        let mut turns: Vec<_> =
            seeds.all.iter().map(|seed| usize::from(is_claimed(seed))).collect();

        let (mut pass, mut early) = (Pass::default(), Vec::new());
        for _ in 0..MOST_PASSES {
            pass = Pass { catalog: seeds.catalog.clone(), ..Pass::default() };
            let mut started = Vec::new();
            for turn in 0..=MOST_PASSES {
                let is_due =
                    |index: &usize| turns[*index] == turn && !pass.covers(&seeds.all[*index]);
                let due: Vec<_> = (0..turns.len()).filter(is_due).collect();
                self.start(&mut pass, due.iter().map(|index| &seeds.all[*index]).collect());
                started.extend(due);
                for (folder, lead) in first_deployers.iter().filter(|_| turn == 0) {
                    self.bootstrap(&mut pass, folder, lead);
                }
            }
            early = started.into_iter().filter(|index| pass.covers(&seeds.all[*index])).collect();
            early.iter().for_each(|index| turns[*index] += 1);
            if early.is_empty() {
                break;
            }
        }
        let early = early.iter().filter_map(|index| self.bare_order(&seeds.all[*index]));
        let early: HashSet<_> = early.map(|order| order.key).collect();
        let placed = pass.placed.into_iter().filter(|(key, ..)| !early.contains(key));
        let shared: Vec<_> =
            placed.map(|(key, cluster, fed)| (self.built[&key].clone(), cluster, fed)).collect();
        drop(self);
        let own = |(root, cluster, is_changed)| Placed {
            root: Arc::unwrap_or_clone(root),
            cluster,
            is_changed,
        };
        shared.into_iter().map(own).collect()
    }

    fn lead(&self, file: &Path, deployer: &Object) -> Lead {
        Lead {
            deployer: deployer.clone(),
            provenance: Provenance { cluster: file.parent().unwrap_or(file).into(), root: None },
            seed: file.into(),
            lineage: Vec::new(),
            is_changed: (self.is_changed)(file),
        }
    }

    fn bare_order<'s>(&self, seed: &'s Seed) -> Option<Order<'s>> {
        let Start::Bare(plan, skipped) = &seed.start else {
            return None;
        };
        let subject = Subject::Bare(skipped.clone());
        Some(Order { key: digest(plan), plan, subject, source: None })
    }

    fn start(&mut self, pass: &mut Pass, seeds: Vec<&Seed>) {
        let keys = self.build(seeds.iter().filter_map(|seed| self.bare_order(seed)).collect());
        let mut keys = keys.into_iter();
        for seed in seeds {
            match &seed.start {
                Start::Plain(deployers) => {
                    pass.leads.extend(deployers.iter().map(|it| self.lead(&seed.path, it)));
                }
                Start::Bare(plan, _) => {
                    let mut from = self.lead(&seed.path, &Object::blank("".into()));
                    from.provenance.cluster = plan.target().unwrap_or(&seed.path).into();
                    keys.next().into_iter().for_each(|key| self.place(pass, key, &from));
                }
            }
        }
        self.follow(pass);
    }

    /// Follows a deployer that deploys itself, in the form that it gives itself.
    fn bootstrap(&mut self, pass: &mut Pass, folder: &Path, written: &Lead) {
        if pass.covered.contains(&*written.seed) {
            return;
        }
        let planned = self.plan(written, &pass.catalog);
        for key in self.build(self.orders(written, &planned).collect()) {
            let own = self.built[&key].gitops.iter();
            let own = own.filter(|it| identity(it) == identity(&written.deployer));
            pass.leads.extend(own.map(|deployer| Lead {
                deployer: deployer.clone(),
                provenance: Provenance { cluster: folder.into(), root: None },
                ..written.clone()
            }));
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
            let keys = self.build(orders.collect());
            let plans = all
                .iter()
                .flat_map(|(planned, lead)| planned.plans.iter().map(move |it| (it, lead)));
            for ((plan, lead), key) in plans.zip(keys) {
                let mut from = lead.clone();
                from.lineage.push((identity(&lead.deployer), plan.target().map(Path::to_owned)));
                let destination = &lead.deployer.value["spec"]["destination"];
                if let Some(name) =
                    kinds::first_text(&[&destination["name"], &destination["server"]])
                {
                    from.provenance.cluster = Path::new(&name).into();
                }
                self.place(pass, key, &from);
            }
        }
    }

    fn plan(&self, lead: &Lead, catalog: &Catalog) -> Planned {
        let mut site = Site {
            deployer: &lead.deployer,
            provenance: &lead.provenance,
            tops: self.builder.repository.tops_of(&lead.seed),
            repository: &self.builder.repository,
            catalog,
            default_namespace: &self.builder.selection.namespace,
            awaited: Vec::new(),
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
        Planned { plans, source: site.source.cloned(), patience }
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

    /// Takes a built root into the pass. What it gives inherits from `from`.
    fn place(&self, pass: &mut Pass, key: u128, from: &Lead) {
        let (root, cluster) = (&self.built[&key], &from.provenance.cluster);
        let ingredients = root.ingredients.resources.iter().chain(&root.ingredients.others);
        let is_changed = from.is_changed || ingredients.clone().any(|it| (self.is_changed)(it));
        if let Some(place) = pass.places.get(&(key, cluster.clone())) {
            pass.placed[*place].2 |= is_changed;
            return;
        }
        pass.places.insert((key, cluster.clone()), pass.placed.len());
        pass.placed.push((key, cluster.clone(), is_changed));
        if root.deployer().is_some() && root.ingredients.usage != Usage::Possible {
            pass.covered.extend(ingredients.cloned());
        }
        let provenance = Provenance { cluster: cluster.clone(), root: Some(key) };
        for object in &root.gitops {
            if !kinds::is_deployer(object) {
                pass.catalog.add(object, &provenance);
            } else if from.lineage.iter().all(|(earlier, _)| *earlier != identity(object)) {
                pass.leads.push(Lead {
                    deployer: object.clone(),
                    provenance: provenance.clone(),
                    seed: from.seed.clone(),
                    lineage: from.lineage.clone(),
                    is_changed,
                });
            }
        }
    }
}

impl Pass {
    fn covers(&self, seed: &Seed) -> bool {
        self.covered.contains(&seed.path)
    }
}
