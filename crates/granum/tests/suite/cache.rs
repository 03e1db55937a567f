//! The disk cache of compiled kernels, as processes see it.
#![cfg(unix)]

use crate::support::*;
use granum::{Result, prelude::*};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, thread};

const TEST: &str = "cache::the_cache_changes_nothing_but_the_time";

/// Each kept kernel with its inode, which changes when it is compiled again.
fn entries(cache: &Path) -> Vec<(PathBuf, u64)> {
    let files = cache.read_dir().unwrap().flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    let mut entries: Vec<_> =
        files.map(Result::unwrap).map(|file| (file.path(), file.metadata().unwrap().ino())).collect();
    entries.sort();
    entries
}

#[test]
fn the_cache_changes_nothing_but_the_time() -> Result<()> {
    if let Some(which) = child_argument() {
        let q = Queue::auto()?;
        let (made, expected) = match &*which {
            "double" => (Array::from_fn(&q, "same", [3], kernel!(|[i]| 2 * i))?, [0, 2, 4]),
            _ => (Array::from_fn(&q, "same", [3], kernel!(|[i]| 3 * i))?, [0, 3, 6]),
        };
        assert_holds(&made, &expected);
        return Ok(());
    }
    each_device(|q| {
        if is_native(q) || is_check(q) {
            println!("skipped on {}: it compiles no kernels", q.device());
            return Ok(());
        }
        let home = tempfile::tempdir().unwrap();
        let (cache, mode) = (&home.path().join("cache"), |path: &Path| path.metadata().unwrap().mode() & 0o777);
        let run = |cache: &Path, which| {
            assert_eq!(Child::new(TEST, q).argument(which).env("GRANUM_CACHE", cache).run().stderr, "")
        };
        thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(|| run(cache, "double"))));
        let cold = entries(cache);
        let [(double, _)] = &cold[..] else { panic!("one kernel left {cold:?}") };
        assert_eq!([double, double.parent().unwrap()].map(mode), [0o600, 0o700]);
        run(cache, "double");
        assert_eq!(entries(cache), cold, "a warm start compiles nothing");

        run(cache, "triple");
        let (triple, _) = entries(cache).into_iter().find(|entry| entry.0 != *double).unwrap();
        let whole = fs::read(double).unwrap();
        for damaged in [&whole[..whole.len() - 100], &fs::read(triple).unwrap()] {
            fs::write(double, damaged).unwrap();
            run(cache, "double");
            assert_ne!(fs::read(double).unwrap(), damaged, "the file is replaced");
        }

        fs::write(double, "").unwrap();
        let protect = |mode| fs::set_permissions(double.parent().unwrap(), PermissionsExt::from_mode(mode)).unwrap();
        protect(0o500);
        run(cache, "double");
        protect(0o700);
        // Not even the superuser can make a folder inside a file.
        run(&double.join("cache"), "double");
        Ok(())
    });
    Ok(())
}
