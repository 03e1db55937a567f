use super::*;
use crate::error::Error;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, thread};

fn entry(folder: &Folder, key: impl ToString) -> Entry<'_> {
    let key = key.to_string() + "\0";
    Entry { folder: Some(folder), random: hash(&[b"seed", key.as_bytes()]), key }
}

fn set_age(path: &Path, age: Duration) {
    File::options().write(true).open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

fn files(folder: &Folder) -> Vec<fs::Metadata> {
    fs::read_dir(&folder.path).unwrap().map(|file| file.unwrap().metadata().unwrap()).collect()
}

/// Has eight threads ask for one kernel at once, as ranks would, and counts those that compile it.
fn compilations(folder: &Folder, time: Duration) -> usize {
    let count = AtomicUsize::new(0);
    let rank = || {
        let entry = entry(folder, "key");
        let compile = || {
            count.fetch_add(1, Relaxed);
            thread::sleep(time);
            entry.write(|| Some(vec![7]));
            Ok(vec![7])
        };
        assert_eq!(entry.load_or_else(|code| Some(code.to_vec()), compile).unwrap(), [7]);
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(rank)));
    count.into_inner()
}

#[test]
fn only_a_whole_file_with_the_same_key_is_read() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    let ours = entry(&folder, "driver 1");
    let other = entry(&folder, "driver 2");
    assert_eq!(ours.read(), None);
    ours.write(|| Some(b"machine code".into()));
    let path = ours.path(&folder);
    let whole = fs::read(ours.path(&folder)).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for damaged in [&whole[..at], &changed] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(ours.read(), None, "byte {at}");
        }
    }
    fs::write(&path, whole).unwrap();
    assert_eq!(ours.read().unwrap(), b"machine code");
    fs::rename(path, other.path(&folder)).unwrap();
    assert_eq!(other.read(), None);
}

#[test]
fn the_folder_stays_within_its_bound_and_keeps_what_is_used() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), 64_000);
    fs::write(parent.path().join("thesis"), [0; 100_000]).unwrap();
    for number in 0..300 {
        let new = entry(&folder, number);
        new.write(|| Some(vec![0; 1000]));
        set_age(&new.path(&folder), DAY * (302 - number));
        assert!(entry(&folder, 0).read().is_some());
        assert!(files(&folder).iter().map(fs::Metadata::len).sum::<u64>() <= folder.most_bytes);
    }
    assert!(entry(&folder, 1).read().is_none() && entry(&folder, 260).read().is_some());
    assert!(parent.path().join("thesis").exists());
}

#[test]
fn few_writers_list_the_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), 32 << 20);
    assert!(folder.prepare());
    // Whoever lists the folder deletes this file, which is over the bound by itself.
    let bait = folder.path.join("bait");
    let lists = |writer: &usize| {
        File::create(&bait).unwrap().set_len(folder.most_bytes).unwrap();
        folder.charge(10_000, entry(&folder, writer).random);
        !bait.exists()
    };
    let listings = (0..1000).filter(lists).count();
    assert!((1..=25).contains(&listings), "{listings}");
}

#[test]
fn a_hit_writes_at_most_once_a_day() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    let ours = entry(&folder, "key");
    ours.write(|| Some(vec![1]));
    for (age, is_renewed) in [(DAY / 2, false), (DAY * 2, true)] {
        set_age(&ours.path(&folder), age);
        let before = files(&folder)[0].modified().unwrap();
        assert!(ours.read().is_some());
        assert_eq!(files(&folder)[0].modified().unwrap() > before, is_renewed);
    }
}

#[test]
fn one_rank_compiles_even_if_that_takes_long() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    assert_eq!(compilations(&folder, Duration::from_secs(6)), 1);
    assert_eq!(files(&folder).len(), 1, "the claim is gone");
}

#[test]
fn the_claim_of_a_dead_process_is_taken_over() {
    for age in [Duration::ZERO, DAY] {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder::new(parent.path(), MOST_BYTES);
        assert!(folder.prepare());
        let claim = entry(&folder, "key").path(&folder).with_extension("compiling");
        fs::write(&claim, "..").unwrap();
        set_age(&claim, age);
        // Ranks that find the claim dead at the same moment may each remove one.
        assert!((1..8).contains(&compilations(&folder, Duration::from_millis(200))));
        assert!(!claim.exists());
    }
}

#[test]
fn a_claim_that_cannot_be_removed_is_passed_over() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    assert!(folder.prepare());
    let claim = entry(&folder, "key").path(&folder).with_extension("compiling");
    fs::create_dir(&claim).unwrap();
    // Windows cannot open a folder as a file, and there the claim counts as ended.
    File::open(&claim).and_then(|claim| claim.set_modified(SystemTime::now() - DAY)).ok();
    assert!(compilations(&folder, Duration::ZERO) >= 1);
}

#[test]
fn after_a_failure_the_others_compile_all_at_once() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    let compiling = AtomicUsize::new(0);
    let follower = || {
        let compile = || {
            compiling.fetch_add(1, Relaxed);
            let meets_the_others = |_| {
                thread::sleep(Duration::from_millis(10));
                compiling.load(Relaxed) == 4
            };
            Ok((0..3000).any(meets_the_others))
        };
        assert!(entry(&folder, "key").load_or_else(|_| None, compile).unwrap());
    };
    thread::scope(|scope| {
        let fail = || {
            (0..4).for_each(|_| _ = scope.spawn(follower));
            thread::sleep(Duration::from_secs(2));
            Err::<(), _>(Error::invalid("no"))
        };
        assert_eq!(entry(&folder, "key").load_or_else(|_| None, fail).unwrap_err().to_string(), "no");
    });
    assert!(files(&folder).is_empty());
}

#[cfg(unix)]
#[test]
fn what_others_can_reach_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path(), MOST_BYTES);
    let ours = entry(&folder, "key");
    ours.write(|| Some(vec![1]));
    for path in [ours.path(&folder), folder.path.clone()] {
        let private = fs::metadata(&path).unwrap().permissions();
        assert_eq!((private.mode() & 0o077, ours.read()), (0, Some(vec![1])));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(ours.read(), None);
        fs::set_permissions(&path, private).unwrap();
    }
    fs::set_permissions(&folder.path, fs::Permissions::from_mode(0o777)).unwrap();
    entry(&folder, "another").write(|| Some(vec![2]));
    assert_eq!(fs::read_dir(&folder.path).unwrap().count(), 1);
}
