//! Why a design was not loaded: the source of those errors, by which a front end adds its advice.

/// What kept a design from being loaded as it was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The given sizes or types are not those that the design shows.
    #[error("the design shows other sizes or types")]
    Contradicted,
    /// The design does not show its sizes, but it reaches outside operands of the given ones.
    #[error("the design cannot have been built for these sizes and types")]
    Misfit,
    /// An xclbin came without its instructions.
    #[error("an xclbin needs instructions")]
    NoInstructions,
    /// The design shows no product, and its buffers contradict the default one.
    #[error("the design is no matrix product")]
    NoProduct,
    /// The design's buffers suit inputs of several types.
    #[error("the design does not show the type of its inputs")]
    InputType,
    /// They suit one type of inputs, and several of the output.
    #[error("the design does not show the type of its output")]
    OutputType,
    /// One type is an integer and the other a float.
    #[error("the types are of two kinds")]
    MixedTypes,
    /// The simulator was chosen for a design that it cannot run.
    #[error("the design is not one that the simulator knows")]
    Unmodelled,
    /// A fault was to be injected in an NPU, or one was to be profiled.
    #[error("only the simulator can do that")]
    NeedsSimulator,
    /// An NPU was chosen for a generated design, or one with no core programs.
    #[error("only the simulator runs a design without core programs from a toolchain")]
    NoPrograms,
}
