use std::fs;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use super::*;

fn open(folder: &Path, limit: u64) -> Cache {
    Cache::in_folders(vec![folder.to_owned()], limit, false)
}

fn key(number: u64) -> ContentHash {
    ContentHash::of(&number.to_le_bytes())
}

fn files(folder: &Path, kind: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.join(kind)).unwrap();
    entries.map(|it| it.unwrap().path()).collect()
}

fn bytes_of(folder: &Path, kind: &str) -> u64 {
    let lengths = files(folder, kind).into_iter().map(fs::metadata);
    lengths.map(|it| it.unwrap().len()).sum()
}

#[test]
fn a_result_is_made_once_and_a_failure_is_not_kept() {
    let folder = tempfile::tempdir().unwrap();
    let get = |made| open(folder.path(), 1 << 20).get_or_make("list", key(1), || made);
    assert_eq!(get(Err("no")), Err("no"));
    assert_eq!(get(Ok(vec![1_u32, 2])), Ok(vec![1, 2]));
    assert_eq!(get(Ok(vec![3])), Ok(vec![1, 2]));
    assert_eq!(open(folder.path(), 1 << 20).get("other", key(1)), None);
    assert_eq!(files(folder.path(), "list").len(), 1);
}

#[test]
fn an_entry_that_is_changed_cut_short_or_renamed_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    let cache = open(folder.path(), 1 << 20);
    cache.put("text", key(1), b"harbour");
    let path = files(folder.path(), "text").remove(0);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for damaged in [&changed, &whole[..at]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get("text", key(1)), None, "byte {at}");
        }
    }
    fs::write(&path, &whole).unwrap();
    assert_eq!(cache.get("text", key(1)).unwrap(), b"harbour");

    cache.put("text", key(2), b"hill");
    for other in files(folder.path(), "text") {
        fs::write(other, &whole).unwrap();
    }
    assert_eq!(cache.get("text", key(2)), None);
}

#[test]
fn it_stays_within_its_limit_and_many_small_entries_do_not_push_out_another_kind() {
    const LIMIT: u64 = 400_000;
    let folder = tempfile::tempdir().unwrap();
    open(folder.path(), LIMIT).put("slow", key(0), &[7; 50_000]);
    let own = folder.path().join("slow/notes.entry");
    fs::write(&own, "the user's").unwrap();
    for bake in 0..20 {
        let cache = open(folder.path(), LIMIT);
        for number in 0..30 {
            cache.put("quick", key(bake * 30 + number), &[1; 4000]);
            let total = bytes_of(folder.path(), "quick") + bytes_of(folder.path(), "slow");
            assert!(total <= LIMIT, "{total}");
        }
        // As a kill or a full disk may leave it.
        if bake % 3 == 0 {
            fs::write(folder.path().join("openacre.tally"), [0; 16]).unwrap();
        }
    }
    let cache = open(folder.path(), LIMIT);
    assert!(cache.get("slow", key(0)).is_some() && own.exists());
    assert!(cache.get("quick", key(599)).is_some() && cache.get("quick", key(0)).is_none());
    cache.put("slow", key(1), &[7; LIMIT as usize]);
    assert_eq!(cache.get("slow", key(1)), None);
}

#[test]
fn an_entry_that_is_used_outlasts_those_that_are_not() {
    let folder = tempfile::tempdir().unwrap();
    let cache = open(folder.path(), 40 * 4096);
    (0..20).for_each(|number| cache.put("text", key(number), b"old"));
    for path in files(folder.path(), "text") {
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(86_400))
            .unwrap();
    }
    assert!(cache.get("text", key(0)).is_some());
    (20..49).for_each(|number| cache.put("text", key(number), b"new"));
    let kept = (0..20).filter(|&number| cache.get("text", key(number)).is_some());
    let kept: Vec<_> = kept.collect();
    assert!(kept.contains(&0) && kept.len() <= 11, "{kept:?}");
}

#[test]
fn bakes_that_run_at_once_all_get_whole_results() {
    let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(4));
    let bake = || {
        // So small that entries are removed while others read and write them.
        let cache = open(folder.path(), 30 * 4096);
        start.wait();
        for number in (0..300).map(|it| it % 40) {
            let made = cache.get_or_make("list", key(number), || Ok::<_, ()>(vec![number; 400]));
            assert_eq!(made, Ok(vec![number; 400]));
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(bake)));
}

#[test]
fn work_that_asks_for_its_own_entry_does_not_wait_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, calls) = (open(folder.path(), 1 << 20), AtomicUsize::new(0));
    let inner = |_| {
        calls.fetch_add(1, Relaxed);
        cache.get_or_make("list", key(1), || Ok::<_, ()>(vec![5_u8]))
    };
    let outer = cache.get_or_make("list", key(1), || {
        let all: Result<Vec<_>, _> = (0..2).into_par_iter().map(inner).collect();
        all.map(|mut it| it.remove(0))
    });
    assert_eq!((outer, calls.into_inner()), (Ok(vec![5]), 2));
}

#[test]
fn a_forced_bake_trusts_only_what_it_wrote() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path(), 1 << 20).put("text", key(1), b"old");
    let forced = Cache::in_folders(vec![folder.path().to_owned()], 1 << 20, true);
    assert_eq!(forced.get("text", key(1)), None);
    forced.put("text", key(1), b"new");
    assert_eq!(forced.get("text", key(1)).unwrap(), b"new");
}

#[test]
fn a_folder_that_cannot_be_made_is_passed_over_and_the_last_gives_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let [blocked, free] = ["file/cache", "cache"].map(|it| folder.path().join(it));
    fs::write(folder.path().join("file"), "").unwrap();
    let cache = Cache::in_folders(vec![blocked.clone(), free.clone()], 1 << 20, false);
    assert!(cache.get("text", key(1)).is_none() && !free.exists());
    cache.put("text", key(1), b"kept");
    assert!(cache.get("text", key(1)).is_some() && cache.warning().is_none());
    assert!(free.join(".gitignore").exists());

    let cache = open(&blocked, 1 << 20);
    let made = cache.get_or_make("list", key(1), || Ok::<_, ()>(vec![1_u8]));
    assert_eq!(made, Ok(vec![1]));
    assert!(cache.warning().unwrap().contains("cannot be written"));
}
