//! Where tasks run.

use std::{fmt, num::NonZero, str::FromStr};

/// Where tasks run. It parses from, and prints as, the forms of `FIRESTEEL_MASTER`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Master {
    /// `local`, `local[THREADS]` or `local[THREADS,ATTEMPTS]`: threads of this process. `*` means one per core.
    Local {
        /// How many tasks run at once.
        threads: usize,
        /// How many times a task whose closure fails is tried.
        attempts: u32,
    },
    /// `local-cluster` or `local-cluster[EXECUTORS,CORES]`: executor processes on this machine.
    LocalCluster {
        /// How many processes.
        executors: usize,
        /// How many tasks each runs at once.
        cores: usize,
    },
    /// `firesteel://HOST:PORT`: a standalone master.
    Standalone {
        /// The master's `HOST:PORT`.
        address: String,
    },
    /// `slurm`: the nodes of the Slurm allocation that this process runs in.
    Slurm,
    /// `k8s`: Pods beside the one that this process runs in.
    Kubernetes,
}

const FORMS: &str = "expected local, local[THREADS], local[THREADS,ATTEMPTS], local-cluster[EXECUTORS,CORES], \
                     firesteel://HOST:PORT, slurm or k8s, with counts from 1 to 10000";

impl FromStr for Master {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(address) = text.strip_prefix("firesteel://") {
            let (host, port) = address.rsplit_once(':').ok_or(FORMS)?;
            let is_valid = !host.is_empty() && port.parse::<u16>().is_ok();
            return is_valid.then(|| Self::Standalone { address: address.to_owned() }).ok_or(FORMS);
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let count = |text: &str| match text.trim() {
            "*" => Ok(cores),
            number => number.parse().ok().filter(|count| (1..=10_000).contains(count)).ok_or(FORMS),
        };
        let (name, counts) = match text.split_once('[') {
            Some((name, rest)) => {
                (name, rest.strip_suffix(']').ok_or(FORMS)?.split(',').map(count).collect::<Result<_, _>>()?)
            }
            None => (text, Vec::new()),
        };
        match (name, &counts[..]) {
            ("local", []) => Ok(Self::Local { threads: cores, attempts: 1 }),
            ("local", &[threads]) => Ok(Self::Local { threads, attempts: 1 }),
            ("local", &[threads, attempts]) => Ok(Self::Local { threads, attempts: attempts as u32 }),
            ("local-cluster", []) => Ok(Self::LocalCluster { executors: 2, cores: cores.div_ceil(2) }),
            ("local-cluster", &[executors, cores]) => Ok(Self::LocalCluster { executors, cores }),
            ("slurm", []) => Ok(Self::Slurm),
            ("k8s", []) => Ok(Self::Kubernetes),
            _ => Err(FORMS),
        }
    }
}

impl fmt::Display for Master {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { threads, attempts: 1 } => write!(f, "local[{threads}]"),
            Self::Local { threads, attempts } => write!(f, "local[{threads},{attempts}]"),
            Self::LocalCluster { executors, cores } => write!(f, "local-cluster[{executors},{cores}]"),
            Self::Standalone { address } => write!(f, "firesteel://{address}"),
            Self::Slurm => f.write_str("slurm"),
            Self::Kubernetes => f.write_str("k8s"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_prints_as_it_parses() {
        let clusters = ["local-cluster[2,1]", "firesteel://host:7077", "firesteel://[::1]:1", "slurm", "k8s"];
        for text in ["local[3]", "local[2,4]"].into_iter().chain(clusters) {
            assert_eq!(text.parse::<Master>().unwrap().to_string(), text);
        }
        assert_eq!("local".parse::<Master>(), "local[*]".parse());
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", "local[0]", "local[2", "local[]", "local[1,2,3]", "local-cluster[2]", "firesteel://host"] {
            assert_eq!(text.parse::<Master>(), Err(FORMS), "{text}");
        }
    }
}
