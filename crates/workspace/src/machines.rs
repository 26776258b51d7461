//! Finds the files that machines are made from.

use std::time::UNIX_EPOCH;

use testsieve_config::Reads;
use testsieve_core::{File, FileList};
use testsieve_system::disk;

use crate::Survey;

/// A larger untracked file, such as a machine's disk, is known by its size and time.
const MOST_HASHED_BYTES: u64 = 64 << 20;

impl Survey<'_> {
    pub fn machine_files(&self, reads: &Reads, id_of: impl Fn(&str) -> String) -> FileList {
        let (root, config) = (&self.workspace.root, &self.workspace.config);
        let tracked = Vec::from_iter(self.tree_listing.files.iter().map(|file| file.path.as_str()));
        let mut on_disk = disk::read_folder(root, "", &|_| true).unwrap_or_default().files;
        for place in &reads.places {
            on_disk.extend(root.join(place).is_file().then(|| place.clone()));
            on_disk.extend(disk::walk(root, place, &|_| true).files);
        }
        let mut files = self.matching(&reads.inputs);
        files.extend(reads.named_among(&tracked).into_iter().map(str::to_owned));
        files.extend(on_disk.into_iter().filter(|file| reads.names_untracked(file)));
        files.retain(|file| !config.stamp_files.matches(file));

        let size_and_time = |file: &str| {
            let is_other = self.tree_listing.find(file).is_none() && !reads.is_firmware(file);
            let metadata = is_other.then(|| root.join(file).metadata().ok())??;
            let time = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            (metadata.len() > MOST_HASHED_BYTES)
                .then(|| format!("{}-{}", metadata.len(), time.as_nanos()))
        };
        let with_id = |file: String| {
            let id = size_and_time(&file).unwrap_or_else(|| id_of(&file));
            File::new(file, id, ())
        };
        files.into_iter().map(with_id).collect()
    }
}
