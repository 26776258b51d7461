//! Finds the `.gcno` file that the compiler wrote for a `.gcda` file.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use walkdir::WalkDir;

use crate::Error;
use crate::formats::read_bytes;
use crate::gcda::{self, Notes, Shape};
use crate::load::Input;
use crate::paths::Paths;

pub struct NotesFile {
    pub path: Arc<Path>,
    pub content: Notes,
}

type Found = Result<Arc<NotesFile>, String>;

pub struct Finder<'a> {
    paths: &'a Paths,
    known: Mutex<HashMap<PathBuf, Option<Found>>>,
    /// All `.gcno` files in the repository, for dumps that do not keep the folders.
    by_name: OnceLock<HashMap<OsString, Vec<PathBuf>>>,
}

impl<'a> Finder<'a> {
    pub fn new(paths: &'a Paths) -> Self {
        Self { paths, known: Mutex::default(), by_name: OnceLock::new() }
    }

    pub fn find(&self, input: &Input, shape: Shape) -> Found {
        let beside = input.path.with_extension("gcno");
        let within = input.within.as_ref().map(|within| within.with_extension("gcno"));
        let within = within.as_deref().map(Path::to_string_lossy);
        let original = within.iter().flat_map(|within| [format!("/{within}"), within.to_string()]);
        let mut expected = original.map(|path| self.paths.local(&path)).chain([beside.clone()]);

        let mut cause =
            "its .gcno file is missing; keep the files of the instrumented build".into();
        let mut fitting = |path: &Path| {
            cause = match self.read(path)? {
                Ok(file) if file.content.shape == shape => return Some(file),
                Ok(file) if file.content.shape.stamp == shape.stamp => "the file is cut off".into(),
                Ok(_) => format!("{} is from another build", path.display()),
                Err(cause) => cause,
            };
            None
        };
        if let Some(found) = expected.find_map(|path| fitting(&path)) {
            return Ok(found);
        }
        let namesakes = beside.file_name().and_then(|name| self.by_name().get(name));
        let mut found = namesakes.into_iter().flatten().filter_map(|path| fitting(path));
        let Some(first) = found.next() else { return Err(cause) };
        match found.all(|other| fs::read(&other.path).ok() == fs::read(&first.path).ok()) {
            true => Ok(first),
            false => Err("several .gcno files fit it; keep its folders in the dump".into()),
        }
    }

    /// `None` if there is no such file.
    fn read(&self, path: &Path) -> Option<Found> {
        let known = || self.known.lock().expect("no thread panics");
        if let Some(found) = known().get(path) {
            return found.clone();
        }
        let found = path.is_file().then(|| {
            let bytes = read_bytes(path).map_err(|error| error.0)?;
            let content = gcda::notes(&bytes).map_err(|cause| Error::at(path, cause).0)?;
            Ok(Arc::new(NotesFile { path: path.into(), content }))
        });
        known().insert(path.into(), found.clone());
        found
    }

    fn by_name(&self) -> &HashMap<OsString, Vec<PathBuf>> {
        self.by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
            let tree = WalkDir::new(&self.paths.root).sort_by_file_name().into_iter();
            for entry in tree.filter_entry(|entry| entry.file_name() != ".git").flatten() {
                if entry.path().extension().is_some_and(|extension| extension == "gcno") {
                    by_name.entry(entry.file_name().into()).or_default().push(entry.into_path());
                }
            }
            by_name
        })
    }
}
