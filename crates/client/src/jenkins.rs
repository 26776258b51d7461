//! The part of Jenkins' remote API that lists builds and hands out the files that they keep.
//!
//! Addresses are made from job names. The addresses that Jenkins reports follow its configured
//! root, which may be another origin than the one that the token is for.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url, header, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use testsieve_core::time::Micros;

const TIMEOUT: Duration = Duration::from_secs(60);
const PAGE: usize = 100;
/// Pages overlap, since a build that is discarded meanwhile moves the later ones up.
const OVERLAP: usize = 10;
const MOST_REDIRECTS: usize = 5;
const MOST_FOLDER_DEPTH: usize = 32;
const MOST_LISTING_BYTES: u64 = 256 << 20;
const MOST_ARTIFACT_BYTES: u64 = 4 << 30;
const ROBOT_ACTION: &str = "hudson.plugins.robot.RobotBuildAction";
/// Where the Robot plugin serves a build's `robot-plugin` folder, whose files are no artifacts.
const ROBOT_FOLDER: &str = "robot/report/";
/// The plugin redirects to this name if it has kept no folder, and from there to the same again.
const NO_ROBOT_FOLDER: &str = "notfound";

pub struct Jenkins {
    root: Url,
    http: Client,
    login: Option<(String, String)>,
}

/// One build of a job.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(skip)]
    job: Vec<String>,
    pub number: u64,
    /// Only freestyle builds have it.
    pub built_on: Option<String>,
    #[serde(default)]
    building: bool,
    timestamp: i64,
    #[serde(default)]
    duration: i64,
    #[serde(default)]
    artifacts: Vec<Artifact>,
    #[serde(default)]
    actions: Vec<Option<Action>>,
}

#[derive(Deserialize)]
struct Action {
    #[serde(rename = "_class")]
    class: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    relative_path: String,
}

/// A folder has `jobs`, a job has `allBuilds`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    jobs: Option<Vec<Child>>,
    all_builds: Option<Vec<Run>>,
}

#[derive(Deserialize)]
struct Child {
    name: String,
}

#[derive(Debug)]
struct NoRobotFolder;

impl fmt::Display for NoRobotFolder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the Robot plugin has kept no files of this build")
    }
}

impl Run {
    pub fn ended_at(&self) -> Micros {
        let ended = self.timestamp.saturating_add(self.duration).saturating_mul(1000);
        if self.building { Micros::MAX } else { ended }
    }

    pub fn used_robot_plugin(&self) -> bool {
        self.actions.iter().flatten().any(|action| action.class.as_deref() == Some(ROBOT_ACTION))
    }
}

impl Jenkins {
    pub fn new(address: &str) -> Result<Self> {
        let root = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let root = root.context("JENKINS_URL is not a URL such as https://jenkins.example.com")?;
        ensure!(
            root.username().is_empty() && root.password().is_none() && root.query().is_none(),
            "JENKINS_URL must hold no login or query, since results carry it; set JENKINS_USER_ID and JENKINS_API_TOKEN"
        );
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let login = match (variable("JENKINS_USER_ID"), variable("JENKINS_API_TOKEN")) {
            (Some(user), Some(token)) => Some((user, token)),
            (None, None) => None,
            _ => bail!("set both JENKINS_USER_ID and JENKINS_API_TOKEN, or neither"),
        };
        Ok(Self { http: client_for(&root)?, root, login })
    }

    /// The builds of a job, or of all jobs in a folder or multibranch project.
    pub fn runs_below(&self, full_name: &str) -> Result<Vec<Run>> {
        let job: Vec<String> =
            full_name.split('/').filter(|name| !name.is_empty()).map(Into::into).collect();
        self.runs_of(&job).with_context(|| format!("cannot list the builds of {full_name}"))
    }

    fn runs_of(&self, job: &[String]) -> Result<Vec<Run>> {
        ensure!(job.len() <= MOST_FOLDER_DEPTH, "its folders are nested too deeply");
        let mut runs = BTreeMap::new();
        for start in (0..).step_by(PAGE - OVERLAP) {
            // `builds` would stop at 100.
            let fields = "number,timestamp,duration,building,builtOn,artifacts[relativePath],actions[_class]";
            let tree = format!("jobs[name],allBuilds[{fields}]{{{start},{}}}", start + PAGE);
            let mut url = self.url(job, ["api", "json"]);
            url.query_pairs_mut().append_pair("tree", &tree);
            let item: Item = self.json(url)?;
            let Some(page) = item.all_builds else {
                let children = item.jobs.unwrap_or_default().into_iter();
                let below = children.map(|child| self.runs_of(&[job, &[child.name]].concat()));
                return Ok(below.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
            };
            let (known, is_last) = (runs.len(), page.len() < PAGE);
            runs.extend(page.into_iter().map(|run| (run.number, Run { job: job.into(), ..run })));
            if is_last || runs.len() == known {
                break;
            }
        }
        Ok(runs.into_values().collect())
    }

    pub fn address_of(&self, run: &Run) -> String {
        self.url_in(run, "").into()
    }

    /// Its artifacts and what the Robot plugin keeps, by their paths from the build's address.
    pub fn files_of(&self, run: &Run) -> Result<Vec<String>> {
        let artifacts = run.artifacts.iter().map(|it| format!("artifact/{}", it.relative_path));
        let mut files: Vec<String> = artifacts.collect();
        let mut folders = Vec::from_iter(run.used_robot_plugin().then(|| ROBOT_FOLDER.to_owned()));
        while let Some(folder) = folders.pop() {
            ensure!(
                folder.split('/').count() <= MOST_FOLDER_DEPTH,
                "{folder} is nested too deeply"
            );
            for name in self.names_in(run, &folder)?.lines() {
                if name.ends_with('/') { &mut folders } else { &mut files }
                    .push(format!("{folder}{name}"));
            }
        }
        Ok(files)
    }

    /// One name a line, with a slash after that of a folder.
    fn names_in(&self, run: &Run, folder: &str) -> Result<String> {
        let listing = match self.get(self.url_in(run, &format!("{folder}*plain*"))) {
            Err(error) if folder == ROBOT_FOLDER && error.is::<NoRobotFolder>() => {
                return Ok(String::new());
            }
            listing => listing?,
        };
        // A sign-in page would read as a list of files without any output.
        let kind = listing.headers().get(header::CONTENT_TYPE).map(|kind| kind.as_bytes());
        ensure!(
            kind.is_some_and(|kind| kind.starts_with(b"text/plain")),
            "Jenkins did not list {folder}"
        );
        io::read_to_string(listing.take(MOST_LISTING_BYTES))
            .with_context(|| format!("the listing of {folder} broke off"))
    }

    /// Into a file that has no name and goes away by itself.
    pub fn download(&self, run: &Run, path: &str) -> Result<File> {
        let mut file = tempfile::tempfile()?;
        let length =
            io::copy(&mut self.get(self.url_in(run, path))?.take(MOST_ARTIFACT_BYTES), &mut file)
                .with_context(|| format!("the download of {path} broke off"))?;
        ensure!(length < MOST_ARTIFACT_BYTES, "{path} is too large");
        Ok(file)
    }

    fn url_in(&self, run: &Run, path: &str) -> Url {
        self.url(&run.job, [&*run.number.to_string()].into_iter().chain(path.split('/')))
    }

    /// Each segment is encoded, so the job `feature%2Fx` becomes `feature%252Fx`.
    fn url<'a>(&self, job: &[String], rest: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(job.iter().flat_map(|name| ["job", name])).extend(rest);
        }
        url
    }

    fn json<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        serde_json::from_reader(BufReader::new(self.get(url)?.take(MOST_LISTING_BYTES)))
            .context("the answer is not that of Jenkins' remote API")
    }

    /// Follows redirects itself, since artifacts may be on a server that must not see the token.
    fn get(&self, mut url: Url) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let request = match (url.origin() == self.root.origin(), &self.login) {
                // Jenkins sends no challenge, so the login goes with the first request.
                (true, Some((user, token))) => {
                    self.http.get(url.clone()).basic_auth(user, Some(token))
                }
                (true, None) => self.http.get(url.clone()),
                (false, _) => client_for(&url)?.get(url.clone()),
            };
            let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
            let response = request.send().map_err(reqwest::Error::without_url);
            let response = response.with_context(|| format!("{place} did not answer"))?;
            let location = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok());
            match (response.status(), location) {
                (status, _) if status.is_success() => return Ok(response),
                (_, Some(location)) if location.rsplit('/').next() == Some(NO_ROBOT_FOLDER) => {
                    bail!(NoRobotFolder)
                }
                (status, Some(location)) if status.is_redirection() => url = url.join(location)?,
                (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                    bail!("{place} answered {status}; check JENKINS_USER_ID and JENKINS_API_TOKEN")
                }
                (status, _) => bail!("{place} answered {status}"),
            }
        }
        bail!("there are too many redirects")
    }
}

fn client_for(url: &Url) -> Result<Client> {
    Ok(testsieve_api::http_client(url)
        .timeout(TIMEOUT)
        .redirect(redirect::Policy::none())
        .build()?)
}
