//! What an MPI launcher says of this process through the environment.
//!
//! An MPI library that does not understand its launcher starts each process as a job of one rank,
//! with no error. Only the environment shows that this has happened.

use measure::Error;

/// Launchers' variables for the rank and the job's size. A launcher started from a Slurm step
/// inherits Slurm's, so those come last. A batch script has a rank, but no step and so no size.
const RANK_AND_SIZE: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// The variables of launchers that give only the rank.
const RANK_ALONE: [&str; 4] = ["PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"];

/// This process's place in a launched job.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Launch {
    pub rank: usize,
    /// Some launchers do not say.
    size: Option<usize>,
    /// The variable that showed it.
    evidence: &'static str,
}

impl Launch {
    pub(super) fn detect() -> Option<Self> {
        Self::read(|name| std::env::var(name).ok()?.trim().parse().ok())
    }

    fn read(number: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let sized = RANK_AND_SIZE.into_iter().find_map(|(rank, size)| {
            Some(Self {
                rank: number(rank).unwrap_or(0),
                size: Some(number(size)?),
                evidence: size,
            })
        });
        sized.or_else(|| {
            RANK_ALONE.into_iter().find_map(|rank| {
                Some(Self {
                    rank: number(rank)?,
                    size: None,
                    evidence: rank,
                })
            })
        })
    }

    /// Whether this is known to be the job's only process.
    pub(super) fn is_alone(&self) -> bool {
        self.rank == 0 && self.size == Some(1)
    }

    /// Fails unless MPI found the job that the launcher started.
    #[cfg(any(feature = "mpi", test))]
    pub(super) fn confirm(&self, rank: usize, size: usize) -> measure::Result<()> {
        if self
            .size
            .map_or(size > self.rank, |launched| launched == size)
        {
            return Ok(());
        }
        Err(Error::machine(format!("{}, but its MPI library sees rank {rank} of {size}", self.describe()))
            .with_remedy("use the launcher of the MPI that this binary was built with, or build it again with MPICC set to this MPI's compiler"))
    }

    /// The error of a binary that has no MPI.
    #[cfg(not(feature = "mpi"))]
    pub(super) fn unsupported(&self) -> Error {
        Error::machine(format!(
            "{}, but this binary was built without MPI",
            self.describe()
        ))
        .with_remedy("build it with `--features mpi`, or run it without the launcher")
    }

    fn describe(&self) -> String {
        let size = self.size.map_or("several".into(), |size| size.to_string());
        format!(
            "a launcher started this process as one of {size} ranks ({} is set)",
            self.evidence
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(environment: &[(&str, usize)]) -> Option<Launch> {
        Launch::read(|name| Some(environment.iter().find(|(key, _)| *key == name)?.1))
    }

    #[test]
    fn a_batch_script_is_no_launch_but_a_step_is() {
        assert_eq!(launch(&[("SLURM_PROCID", 0), ("SLURM_NTASKS", 8)]), None);
        let step = launch(&[("SLURM_PROCID", 3), ("SLURM_STEP_NUM_TASKS", 8)]).unwrap();
        assert_eq!((step.rank, step.size), (3, Some(8)));
    }

    #[test]
    fn mpirun_within_a_slurm_step_is_believed_first() {
        let nested = launch(&[("SLURM_STEP_NUM_TASKS", 2), ("OMPI_COMM_WORLD_SIZE", 16)]);
        assert!(nested.unwrap().confirm(0, 16).is_ok());
    }

    #[test]
    fn a_world_of_one_under_a_launcher_of_many_is_refused() {
        let error = launch(&[("PMI_RANK", 0), ("PMI_SIZE", 4)])
            .unwrap()
            .confirm(0, 1)
            .unwrap_err();
        assert!(
            error.to_string().contains("one of 4 ranks (PMI_SIZE"),
            "{error}"
        );
        assert!(launch(&[("PMIX_RANK", 2)]).unwrap().confirm(0, 1).is_err());
    }
}
