//! Teams, their sizes, and printing from a kernel.

use granum::prelude::*;

/// Launches `league` teams twice and counts their threads. The first `speakers` threads of each team print a line.
pub fn greet(q: &Queue, league: usize, speakers: usize) -> granum::Result<()> {
    // A kernel is a value. This one is not written inside a launch, so it states the type of its parameter.
    let mut hello = kernel!(|team: Team| {
        if team.rank() < speakers {
            let (thread, threads) = (team.rank(), team.size());
            println!(
                "Hello from thread {thread} of {threads} in team {} of {}",
                team.league_rank(),
                team.league_size()
            );
        }
        // Every thread contributes to a reduction over teams.
        1usize
    });

    // How large a team can be depends on the kernel as well as on the device.
    let sizes = q.team_sizes(&Teams::new(league), &hello)?;

    // `by_ref` lends the kernel to a launch, so that it can be used again.
    let largest = q.parallel_reduce("largest teams", Teams::new(league).size(sizes.max), Sum, hello.by_ref())?;
    assert_eq!(largest, league * sizes.max);

    // A policy without a size gets the recommended one.
    let preferred = q.parallel_reduce("preferred teams", Teams::new(league), Sum, hello)?;
    assert_eq!(preferred, league * sizes.recommended);

    println!("{league} teams of the largest size, {}, counted {largest} threads", sizes.max);
    println!("{league} teams of the recommended size, {}, counted {preferred} threads", sizes.recommended);
    Ok(())
}
