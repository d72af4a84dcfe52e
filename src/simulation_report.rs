//! What is printed of the simulator's cores, by every command that launches a design.

use designs::Target;
use host::run::{CoreKind, Loop, Profile, Simulation};

use crate::console::{Console, say};

/// The most lines of one loop that are printed. The record has them all.
const MAX_LISTING: usize = 64;

pub(crate) fn print(console: &Console, simulation: &Simulation, target: Target) {
    if simulation.cores == CoreKind::Modelled {
        let reason = simulation.modelled_because.as_deref().unwrap_or_default();
        return say!(
            console,
            "Cores: modelled, so the kernel was not checked ({reason})"
        );
    }
    let unconfirmed = match target {
        Target::Npu1 => "",
        Target::Npu2 => "; no npu2 capture confirms it",
    };
    say!(
        console,
        "Cores: executed, {} cycles a launch (a prediction without DDR and firmware{unconfirmed})",
        simulation.cycles
    );
    if let Some(profile) = &simulation.profile {
        print_profile(console, simulation, profile);
    }
}

fn print_profile(console: &Console, simulation: &Simulation, profile: &Profile) {
    let Profile { column, row, .. } = *profile;
    let mut cores = simulation.per_core.iter();
    let Some(core) = cores.find(|core| (core.column, core.row) == (column, row)) else {
        return;
    };
    say!(
        console,
        "\nProfile of core ({column},{row}), the busiest: {} bundles, {} memory stalls, {} lock \
         stalls; {:.1}% of the launch's cycles multiply",
        core.bundles,
        core.memory_stalls,
        core.lock_stalls,
        100.0 * profile.multiply_share
    );
    if core.calls > 0 {
        let (calls, longest) = (core.calls, core.longest_call_bundles);
        say!(console, "{calls} calls, the longest of {longest} bundles");
    }
    profile.loops.iter().for_each(|it| print_loop(console, it));
    say!(console, "");
}

fn print_loop(console: &Console, hot: &Loop) {
    let cycles = (hot.bundles + hot.memory_stalls) as f64;
    say!(
        console,
        "\nLoop at {:#06x}, {:.1}% of the core's work: {} bundles x {} runs, {} memory stalls; \
         {:.1}% of its cycles multiply\n  address   stalls  bundle",
        hot.listing[0].address,
        100.0 * hot.share,
        hot.listing.len(),
        hot.runs,
        hot.memory_stalls,
        100.0 * hot.multiplies as f64 / cycles
    );
    for line in hot.listing.iter().take(MAX_LISTING) {
        let (address, stalls) = (line.address, line.memory_stalls);
        say!(
            console,
            "   {address:#06x} {stalls:8}  {}",
            line.instruction
        );
    }
    if let Some(more @ 1..) = hot.listing.len().checked_sub(MAX_LISTING) {
        say!(console, "  and {more} more, which --json has");
    }
}
