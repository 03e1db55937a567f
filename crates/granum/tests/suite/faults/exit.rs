//! A fault that nobody collects makes the process fail, and costs it nothing else.

use crate::support::*;
use granum::{Result, prelude::*};
use std::{mem, process, sync::Mutex, thread};

const LOST: &str = "granum: nobody collected this error: kernel \"overrun\" failed";

/// An array that keeps alive a queue whose last kernel fails.
fn failing() -> Result<Array<u32, 1>> {
    let q = Queue::auto()?;
    let mut x = Array::zeros(&q, "x", [4])?;
    overrun(&q, &mut x).map(|()| x)
}

#[test]
fn a_process_whose_last_kernel_failed_exits_with_failure() -> Result<()> {
    if let Some(ending) = child_argument() {
        let x = failing()?;
        match &*ending {
            "drop" => drop(x),
            "leak" => mem::forget(x),
            "exit" => process::exit(0),
            "exit with 3" => process::exit(3),
            "drop on another thread" => _ = thread::spawn(move || drop(x)),
            _ => unreachable!(),
        }
        return Ok(());
    }
    each_late_device(|q| {
        for (ending, status) in
            [("drop", 1), ("leak", 1), ("exit", 1), ("exit with 3", 3), ("drop on another thread", 1)]
        {
            let child = Child::new("faults::exit::a_process_whose_last_kernel_failed_exits_with_failure", q);
            // A cache would hide a compiler that is still needed during the exit.
            let child = child.env("GRANUM_CACHE", "off").env("POCL_KERNEL_CACHE", "0");
            let output = child.argument(ending).run_to_status(status);
            assert_eq!(output.stderr.matches(LOST).count(), 1, "{ending}: {}", output.stderr);
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn the_exit_waits_for_a_thread_that_is_dropping_a_busy_queue() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let trips = lasting(&q, 50_000_000, affordable(&q, 100_000_000, 1_000_000));
        let late = kernel!(|_: usize| {
            let mut state = 1u64;
            for _ in 0..trips {
                state = state.wrapping_mul(state | 3) | 1;
            }
            assert!(state == 1 << 20);
        });
        q.parallel_for("late", 0..1, late)?;
        let (dropping, has_begun) = std::sync::mpsc::channel();
        thread::spawn(move || dropping.send(()).map(|()| drop(q)));
        has_begun.recv().expect("the thread runs");
        thread::sleep(std::time::Duration::from_millis(5));
        process::exit(0);
    }
    each_late_device(|q| {
        let child = Child::new("faults::exit::the_exit_waits_for_a_thread_that_is_dropping_a_busy_queue", q);
        let stderr = child.run_to_status(1).stderr;
        assert!(stderr.contains("nobody collected this error: kernel \"late\""), "{stderr}");
        Ok(())
    });
    Ok(())
}

#[test]
fn other_exit_handlers_and_buffered_output_survive_the_failure() -> Result<()> {
    extern "C" fn print_to_the_buffer_of_c() {
        // SAFETY: the text ends in a zero.
        unsafe { libc::puts(c"> handler".as_ptr()) };
    }
    if child_argument().is_some() {
        // SAFETY: the handler takes no arguments, and does not unwind.
        let add_handler = || unsafe { libc::atexit(print_to_the_buffer_of_c) };
        add_handler();
        drop(failing()?);
        add_handler();
        print!("an open line");
        process::exit(0);
    }
    each_late_device(|q| {
        let child = Child::new("faults::exit::other_exit_handlers_and_buffered_output_survive_the_failure", q);
        let Output { stdout, stderr } = child.env("GRANUM_PROFILE", "summary").run_to_status(1);
        assert!(stdout.ends_with("an open line> handler\n> handler\n"), "{stdout}");
        let summary = stderr.split_once(LOST).expect("the error is printed").1;
        assert!(summary.contains("overrun"), "{stderr}");
        Ok(())
    });
    Ok(())
}

/// PyTorch ends the threads of its backward pass that late, and with them their queues.
#[test]
fn a_queue_that_is_dropped_after_its_driver_has_shut_down_reports_nothing() -> Result<()> {
    static KEPT: Mutex<Option<Queue>> = Mutex::new(None);
    extern "C" fn drop_the_queue() {
        KEPT.lock().map(|mut kept| kept.take()).ok();
    }
    if child_argument().is_some() {
        // SAFETY: the handler takes no arguments, and does not unwind.
        unsafe { libc::atexit(drop_the_queue) };
        let q = Queue::auto()?;
        q.parallel_for("last", 0..4, kernel!(|i: usize| assert!(i < 4)))?;
        *KEPT.lock().expect("nothing has panicked") = Some(q);
        process::exit(0);
    }
    each_late_device(|q| {
        let name = "faults::exit::a_queue_that_is_dropped_after_its_driver_has_shut_down_reports_nothing";
        let stderr = Child::new(name, q).run().stderr;
        assert!(!stderr.contains("nobody collected"), "{stderr}");
        Ok(())
    });
    Ok(())
}

#[test]
fn an_error_that_any_thread_has_collected_does_not_fail_the_process() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let mut x = Array::zeros(&q, "x", [4])?;
        wait_for_error(&q, overrun(&q, &mut x));
        // This thread loses work again, but never asks.
        let launch = overrun(&q, &mut x);
        thread::scope(|scope| _ = scope.spawn(|| wait_for_error(&q, launch)));
        return Ok(());
    }
    each_device(|q| {
        let child = Child::new("faults::exit::an_error_that_any_thread_has_collected_does_not_fail_the_process", q);
        let stderr = child.run().stderr;
        assert!(!stderr.contains("nobody collected"), "{stderr}");
        Ok(())
    });
    Ok(())
}

#[test]
fn a_fault_is_not_lost_behind_the_older_error_of_the_thread_that_finds_it() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let mut x = Array::zeros(&q, "x", [4])?;
        overrun(&q, &mut x)?;
        let collect_and_fail_again = || q.fence().or_else(|_| overrun(&q, &mut x));
        thread::scope(|scope| scope.spawn(collect_and_fail_again).join()).expect("the thread ends")?;
        error_of(q.fence());
        return Ok(());
    }
    each_late_device(|q| {
        let name = "faults::exit::a_fault_is_not_lost_behind_the_older_error_of_the_thread_that_finds_it";
        let stderr = Child::new(name, q).run_to_status(1).stderr;
        assert_eq!(stderr.matches(LOST).count(), 1, "{stderr}");
        Ok(())
    });
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_forked_child_does_not_inherit_the_failure() -> Result<()> {
    if child_argument().is_some() {
        drop(failing()?);
        let pending = failing()?;
        mem::forget(failing()?);
        // SAFETY: no other thread holds a lock, and the child only drops an array and exits.
        let status = unsafe {
            let child = libc::fork();
            if child == 0 {
                drop(pending);
                libc::exit(0);
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            status
        };
        println!("> {status}");
        return Ok(());
    }
    each_late_device(|q| {
        if !is_check(q) {
            println!("skipped on {}: the driver's own exit handlers need not work after a fork", q.device());
            return Ok(());
        }
        let output = Child::new("faults::exit::a_forked_child_does_not_inherit_the_failure", q).run_to_status(1);
        assert_eq!(output.lines(">"), ["> 0"]);
        assert_eq!(output.stderr.matches(LOST).count(), 3, "{}", output.stderr);
        Ok(())
    });
    Ok(())
}
