//! A random graph of RDDs, and what its partitions hold.
//!
//! A partition is a hash of all that went into it. The map tasks of some shuffles toss a coin, so there are many right
//! answers: one for each way in which the coins can fall. A job's answer is right if a sequential run gives it, with one
//! toss for each such map partition.

use std::{
    collections::BTreeMap,
    sync::mpsc::{Receiver, channel},
};

use firesteel_rdd_core::{Dependency, Job, RddId, Released, ShuffleId, stable_hash};
use rand::{
    RngExt,
    rngs::SmallRng,
    seq::{IndexedRandom, SliceRandom},
};
use serde::{Deserialize, Serialize};

use crate::planner::{Planner, Shape};

pub const HOSTS: [&str; 4] = ["a", "b", "c", "d"];

/// A partition or a map output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Data {
    pub value: u64,
    /// How the coins fell that it depends on, by node and map partition.
    tosses: BTreeMap<(usize, usize), u64>,
}

/// What a partition is computed from.
pub enum Input {
    /// A partition of an earlier node.
    Partition(usize, usize),
    /// The output of this map partition of the node's own shuffle.
    MapOutput(usize),
}

/// The node and partitions of a job.
pub struct Query(usize, Vec<usize>);

enum Operation {
    Source,
    /// Each partition reads the same one of each parent.
    Zip(Vec<usize>),
    Union(usize, usize),
    Shuffle {
        parent: usize,
        id: ShuffleId,
        tosses_coins: bool,
    },
}

struct Node {
    operation: Operation,
    partitions: usize,
    id: RddId,
}

pub struct Program {
    planner: Planner,
    releases: Receiver<Released>,
    nodes: Vec<Node>,
    /// One for each node, until the program drops it.
    rdds: Vec<Shape>,
}

impl Program {
    pub fn random(rng: &mut SmallRng) -> Self {
        let (release_sender, releases) = channel();
        let mut program = Self { planner: Planner::new(release_sender), releases, nodes: Vec::new(), rdds: Vec::new() };
        let share_cached = rng.random_range(0.0..0.7);
        for _ in 0..rng.random_range(3..=10) {
            let (operation, rdd) = program.random_node(rng);
            program.nodes.push(Node { operation, partitions: rdd.num_partitions(), id: rdd.id() });
            program.rdds.push(if rng.random_bool(share_cached) { rdd.cache() } else { rdd });
        }
        program
    }

    fn random_node(&self, rng: &mut SmallRng) -> (Operation, Shape) {
        let declare = |partitions, dependencies| self.planner.declare(partitions, dependencies, |_| Vec::new());
        let count = self.nodes.len();
        if count == 0 || rng.random_bool(0.1) {
            let partitions = rng.random_range(usize::from(count == 0)..=5);
            let hosts: Vec<_> = (0..partitions).map(|_| HOSTS.choose(rng).filter(|_| rng.random())).collect();
            let hosts = move |partition: usize| hosts[partition].iter().map(ToString::to_string).collect();
            return (Operation::Source, self.planner.declare(partitions, Vec::new(), hosts));
        }
        let (parent, other) = (rng.random_range(count.saturating_sub(2)..count), rng.random_range(0..count));
        let (rdd, partitions) = (&self.rdds[parent], self.partitions(parent));
        match rng.random_range(0..10) {
            0 if partitions <= 5 => {
                let dependencies = vec![rdd.in_range(0), self.rdds[other].in_range(partitions)];
                (Operation::Union(parent, other), declare(partitions + self.partitions(other), dependencies))
            }
            0..4 => {
                let parents: Vec<_> =
                    [parent, other].into_iter().filter(|&it| self.partitions(it) == partitions).collect();
                let dependencies = parents.iter().map(|&parent| self.rdds[parent].one_to_one()).collect();
                (Operation::Zip(parents), declare(partitions, dependencies))
            }
            _ => {
                let shuffled = rdd.partition_by(rng.random_range(2..=4usize));
                let [dependency @ Dependency::Shuffle(shuffle)] = shuffled.lineage().dependencies() else {
                    unreachable!("a declared RDD has no partitioner, so it is always shuffled")
                };
                let operation = Operation::Shuffle { parent, id: shuffle.id, tosses_coins: rng.random_bool(0.4) };
                (operation, declare(shuffled.num_partitions(), vec![dependency.clone()]))
            }
        }
    }

    pub fn random_job(&self, rng: &mut SmallRng) -> (Query, Job) {
        let node = rng.random_range(0..self.rdds.len()).max(rng.random_range(0..self.rdds.len()));
        let mut partitions: Vec<_> = (0..self.partitions(node)).collect();
        if rng.random_bool(0.3) {
            partitions.shuffle(rng);
            partitions.truncate(rng.random_range(0..=2));
        }
        let job = self.planner.job(&self.rdds[node], partitions.clone(), rng.random());
        (Query(node, partitions), job)
    }

    pub fn persist_or_unpersist(&self, rng: &mut SmallRng) {
        let rdd = self.rdds.choose(rng).expect("a program has RDDs");
        if rdd.lineage().storage_level().is_some() { rdd.unpersist() } else { drop(rdd.cache()) }
    }

    /// Its jobs may still be running, and its killed tasks may outlast them.
    pub fn drop_newest_rdd(&mut self) {
        self.rdds.truncate((self.rdds.len() - 1).max(1));
    }

    pub fn drop_rdds(&mut self) {
        self.rdds.clear();
    }

    pub fn poll_release(&self) -> Option<Released> {
        self.releases.try_recv().ok()
    }

    pub fn persisted(&self) -> Vec<RddId> {
        self.rdds.iter().filter(|rdd| rdd.lineage().storage_level().is_some()).map(Shape::id).collect()
    }

    pub fn partitions(&self, node: usize) -> usize {
        self.nodes[node].partitions
    }

    pub fn rdd_id(&self, node: usize) -> RddId {
        self.nodes[node].id
    }

    pub fn node_of_rdd(&self, id: RddId) -> usize {
        self.nodes.iter().position(|node| node.id == id).expect("every RDD is a node")
    }

    pub fn node_of_shuffle(&self, shuffle: ShuffleId) -> usize {
        let is_it = |node: &Node| matches!(node.operation, Operation::Shuffle { id, .. } if id == shuffle);
        self.nodes.iter().position(is_it).expect("every shuffle is a node")
    }

    /// A shuffle's id and the node that its map tasks compute.
    pub fn shuffle(&self, node: usize) -> (ShuffleId, usize) {
        let Operation::Shuffle { id, parent, .. } = self.nodes[node].operation else { panic!("it is no shuffle") };
        (id, parent)
    }

    pub fn compute<E>(
        &self,
        node: usize,
        partition: usize,
        read: impl FnMut(Input) -> Result<Data, E>,
    ) -> Result<Data, E> {
        let inputs = match self.nodes[node].operation {
            Operation::Source => Vec::new(),
            Operation::Zip(ref parents) => parents.iter().map(|&parent| Input::Partition(parent, partition)).collect(),
            Operation::Union(left, right) => match partition.checked_sub(self.partitions(left)) {
                None => vec![Input::Partition(left, partition)],
                Some(partition) => vec![Input::Partition(right, partition)],
            },
            Operation::Shuffle { parent, .. } => (0..self.partitions(parent)).map(Input::MapOutput).collect(),
        };
        let inputs = inputs.into_iter().map(read).collect::<Result<Vec<_>, E>>()?;
        let value = stable_hash(&(node, partition, inputs.iter().map(|input| input.value).collect::<Vec<_>>()));
        Ok(Data { value, tosses: inputs.into_iter().flat_map(|input| input.tosses).collect() })
    }

    /// What a map task of this node's shuffle writes, if its coin falls this way.
    pub fn map_output(&self, node: usize, map: usize, mut data: Data, toss: u64) -> Data {
        if let Operation::Shuffle { tosses_coins: true, .. } = self.nodes[node].operation {
            data.value = stable_hash(&(data.value, toss));
            data.tosses.insert((node, map), toss);
        }
        data
    }

    pub fn check_answer(&self, Query(last, partitions): &Query, results: Vec<Data>) {
        let tosses: BTreeMap<_, _> = results.iter().flat_map(|result| &result.tosses).collect();
        let mut done: Vec<Vec<Data>> = Vec::new();
        for node in 0..=*last {
            let read = |input| {
                Ok::<_, !>(match input {
                    Input::Partition(parent, partition) => done[parent][partition].clone(),
                    Input::MapOutput(map) => {
                        let toss = tosses.get(&(node, map)).map_or(0, |&&toss| toss);
                        self.map_output(node, map, done[self.shuffle(node).1][map].clone(), toss)
                    }
                })
            };
            let all = (0..self.partitions(node)).flat_map(|partition| self.compute(node, partition, read)).collect();
            done.push(all);
        }
        let expected: Vec<_> = partitions.iter().map(|&partition| done[*last][partition].value).collect();
        assert_eq!(
            results.iter().map(|result| result.value).collect::<Vec<_>>(),
            expected,
            "wrong answer: {results:?}"
        );
    }
}
