//! Reading what Slurm has given a job, and dividing it among executors.

use std::{collections::HashMap, iter};

use firesteel_rdd_core::Settings;

use crate::ticket::{Budget, Place};

const CPUS: &str = "SLURM_JOB_CPUS_PER_NODE";

/// A job's resources, as its environment describes them.
#[derive(Debug)]
pub(super) struct Allocation {
    pub job: String,
    /// The nodes in Slurm's short form, such as `n[1-4]`.
    pub node_list: String,
    /// Runs of nodes: the CPUs of each, and how many there are.
    cpus: Vec<(u32, usize)>,
    /// Neither is set if the job has all of each node's memory or an amount for each GPU. Both are if one was inherited
    /// from the job that submitted this one.
    memory_per_node: Option<u64>,
    memory_per_cpu: Option<u64>,
    /// The node that this process is on. Under `salloc` that may be none of them.
    own_node: Option<String>,
}

impl Allocation {
    pub(super) fn read(variables: &HashMap<String, String>) -> Result<Self, String> {
        let required = |name| {
            let missing = || format!("{name} is not set. Run this program inside an sbatch or salloc allocation");
            variables.get(name).cloned().ok_or_else(missing)
        };
        // Slurm writes "all of it" as 0.
        let number = |name| variables.get(name)?.parse::<u64>().ok().filter(|&number| number > 0);
        if let Some(components @ 2..) = number("SLURM_HET_SIZE") {
            return Err(format!(
                "this is a heterogeneous job of {components} components (SLURM_HET_SIZE). Ask for an ordinary \
                 allocation, whose nodes may still differ"
            ));
        }
        let (job, node_list, cpus) = (required("SLURM_JOB_ID")?, required("SLURM_JOB_NODELIST")?, required(CPUS)?);
        // Of the shells that `srun --pty` starts, only the first has a terminal, and the others exit.
        let is_only_shell = variables.contains_key("SLURM_PTY_PORT") && number("SLURM_PROCID").is_none();
        if let Some(copies @ 2..) = number("SLURM_STEP_NUM_TASKS").filter(|_| !is_only_shell) {
            return Err(format!(
                "srun has started {copies} copies of this program, and each would run the whole job. Run it without \
                 srun: it starts its own executors"
            ));
        }
        let bytes = |name| number(name).map(|mebibytes| mebibytes << 20);
        let (memory_per_node, memory_per_cpu) = (bytes("SLURM_MEM_PER_NODE"), bytes("SLURM_MEM_PER_CPU"));
        let runs = cpus.split(',').map(run_of_nodes).collect::<Option<_>>();
        let cpus = runs.ok_or_else(|| format!("{CPUS} is `{cpus}`, not a list such as `72(x2),36`"))?;
        let own_node = variables.get("SLURMD_NODENAME").cloned();
        Ok(Self { job, node_list, cpus, memory_per_node, memory_per_cpu, own_node })
    }

    /// `nodes` is the node list written out.
    pub(super) fn places(&self, nodes: &[&str], settings: &Settings) -> Result<Vec<Place>, String> {
        if self.cpus.iter().map(|(_, count)| count).sum::<usize>() != nodes.len() {
            return Err(format!("{CPUS} does not match the {} nodes of {}", nodes.len(), self.node_list));
        }
        let cpus = self.cpus.iter().flat_map(|&(cpus, count)| iter::repeat_n(cpus, count));
        Ok(nodes.iter().zip(cpus).flat_map(|(node, cpus)| self.divide(node, cpus, settings)).collect())
    }

    pub(super) fn is_own(&self, node: &str) -> bool {
        self.own_node.as_deref() == Some(node)
    }

    fn divide(&self, node: &str, node_cpus: u32, settings: &Settings) -> impl Iterator<Item = Place> + use<> {
        let cpus = settings.cluster.executor_cores.map_or(node_cpus, |cpus| cpus.get().min(node_cpus));
        let executors = node_cpus / cpus;
        // As in a container, budgets come to half of the limit. The driver keeps a quarter of its own node.
        let share = |bytes: u64| bytes / 8 * if self.is_own(node) { 3 } else { 4 } / u64::from(executors);
        let stated = [self.memory_per_node, self.memory_per_cpu.map(|bytes| bytes * u64::from(node_cpus))];
        // What is stated may be another job's, so the step's own cgroup has the last word.
        let ceiling = stated.into_iter().flatten().min().map(share);
        let memory = settings.memory.map_or(Budget::Share { executors, ceiling }, Budget::Bytes);
        iter::repeat_n(Place { host: node.to_owned(), cpus, memory }, executors as usize)
    }
}

/// `72(x2)` or `36`.
fn run_of_nodes(text: &str) -> Option<(u32, usize)> {
    let (cpus, count) = text.strip_suffix(')').map_or(Some((text, "1")), |text| text.split_once("(x"))?;
    Some((cpus.parse().ok().filter(|&cpus| cpus > 0)?, count.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    /// Each executor's node, CPUs and budget in MiB, where the default budget of a node is 600 MiB.
    fn places(variables: &[(&str, &str)], settings: &Settings) -> Result<Vec<(String, u32, u64)>, String> {
        let job = [("SLURM_JOB_ID", "7"), ("SLURM_JOB_NODELIST", "n[1-3]"), (CPUS, "4(x2),1")];
        let variables = job.iter().chain(variables).map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let places = Allocation::read(&variables.collect())?.places(&["n1", "n2", "n3"], settings)?;
        Ok(places.into_iter().map(|place| (place.host, place.cpus, place.memory.bytes(600 * MIB) / MIB)).collect())
    }

    fn budgets(variables: &[(&str, &str)]) -> Vec<u64> {
        places(variables, &Settings::default()).unwrap().into_iter().map(|place| place.2).collect()
    }

    #[test]
    fn a_budget_is_half_of_the_nodes_memory_less_the_drivers_part() {
        let per_cpu = [("SLURM_MEM_PER_CPU", "200"), ("SLURMD_NODENAME", "n1")];
        assert_eq!(budgets(&per_cpu), [300, 400, 100]);
        assert_eq!(budgets(&[("SLURM_MEM_PER_NODE", "1000")]), [500; 3]);
        assert_eq!(budgets(&[("SLURM_MEM_PER_NODE", "0")]), [600; 3]);
    }

    #[test]
    fn memory_that_the_submitting_job_had_does_not_raise_a_budget() {
        let inherited = ("SLURM_MEM_PER_NODE", "64000");
        assert_eq!(budgets(&[inherited, ("SLURM_MEM_PER_CPU", "200")]), [400, 400, 100]);
        assert_eq!(budgets(&[inherited]), [600; 3]);
    }

    #[test]
    fn only_the_first_shell_of_an_interactive_step_may_be_a_driver() {
        let in_task = |id| [("SLURM_STEP_NUM_TASKS", "3"), ("SLURM_PTY_PORT", "40000"), ("SLURM_PROCID", id)];
        assert_eq!(budgets(&in_task("0")), [600; 3]);
        assert!(places(&in_task("1"), &Settings::default()).unwrap_err().contains("without srun"));
    }

    #[test]
    fn smaller_executors_share_a_node_and_a_small_node_still_gets_one() {
        let mut settings = Settings::default();
        settings.cluster.executor_cores = 2.try_into().ok();
        let half = |node: &str| (node.to_owned(), 2, 250);
        assert_eq!(
            places(&[("SLURM_MEM_PER_NODE", "1000")], &settings).unwrap(),
            [half("n1"), half("n1"), half("n2"), half("n2"), ("n3".to_owned(), 1, 500)]
        );
    }

    #[test]
    fn an_environment_that_makes_no_sense_is_named() {
        let refusal = |name, value| places(&[(name, value)], &Settings::default()).unwrap_err();
        for cpus in ["", "0(x3)", "4(x3", "4(3)", "4,,4", "4(x2)", "4(x99999999999)"] {
            assert!(refusal(CPUS, cpus).contains(CPUS), "{cpus}");
        }
        assert!(refusal("SLURM_STEP_NUM_TASKS", "2").contains("without srun"));
        assert!(refusal("SLURM_HET_SIZE", "2").contains("heterogeneous job"));
        assert!(Allocation::read(&HashMap::new()).unwrap_err().contains("sbatch or salloc"));
    }
}
