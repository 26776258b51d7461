//! Keeps testsieve and Robot agreed on which files are suites.

use anyhow::{Context, Result};
use testsieve_config::ParseOptions;
use testsieve_workspace::Workspace;

use crate::ask_robot_what_it_parses;
use crate::schedule::RobotOptions;

/// Makes the plan hold the files that the command `robot` parses, given `ROBOT_OPTIONS` and
/// `arguments`.
pub fn heed_options(
    workspace: &mut Workspace,
    robot: &[String],
    arguments: &[String],
) -> Result<()> {
    let inherited = std::env::var("ROBOT_OPTIONS").unwrap_or_default();
    let read = |file: &str| std::fs::read_to_string(workspace.root.join(file)).ok();
    // What comes before Robot's own name is for a wrapper, such as `docker run`.
    let of_command = robot.iter().skip_while(|word| testsieve_core::path::stem(word) != "robot");
    let words = of_command.skip(1).chain(arguments).cloned();
    // Options that `run` refuses are Robot's own business under any other command.
    let Ok(options) = RobotOptions::sort(&inherited, words, read) else { return Ok(()) };
    let mut given = options.parsing;
    given.parsers.retain(|parser, _| !workspace.config.tests.parsers.contains_key(parser));
    if options.hides_parsing || !given.parsers.is_empty() {
        let own =
            RobotOptions::sort(&inherited, arguments.iter().cloned(), read).unwrap_or_default();
        given = ask_robot(workspace, robot, own.robot).context(
            "cannot tell which files are suites; list them in `extensions` or `parsers` under \
             [tests], in place of Robot's options. Robot gave no answer",
        )?;
    }
    workspace.config.tests.given = given;
    Ok(())
}

fn ask_robot(workspace: &Workspace, robot: &[String], given: Vec<String>) -> Result<ParseOptions> {
    let folders = workspace.config.python_path().into_iter();
    let search_path =
        folders.map(|folder| testsieve_robot::literal_glob(&workspace.root.join(folder)));
    let search_path = search_path.flat_map(|folder| ["--pythonpath".into(), folder]);
    let configured = options(workspace).into_iter().flatten();
    let options: Vec<String> = search_path.chain(configured).chain(given).collect();
    let scratch = crate::folder::scratch_folder(workspace)?;
    ask_robot_what_it_parses(robot, &options, &workspace.root, scratch.path())
}

/// The options, each with its value, with which Robot parses all that the configuration names.
pub fn options(workspace: &Workspace) -> Vec<[String; 2]> {
    let tests = &workspace.config.tests;
    let extensions = tests.listed_extensions().map(|list| ["--extension".into(), list.join(":")]);
    let parsers = tests.parsers.keys().map(|parser| {
        // An argument file may be used from any folder. A parser's arguments follow its name.
        let name = parser.split([':', ';']).next().unwrap_or_default();
        let is_path = name.ends_with(".py") || name.contains('/');
        let path = is_path.then(|| workspace.root.join(parser).to_string_lossy().into_owned());
        ["--parser".into(), path.unwrap_or_else(|| parser.clone())]
    });
    extensions.into_iter().chain(parsers).collect()
}

/// The same, for the start of an argument file.
pub fn lines(workspace: &Workspace) -> String {
    options(workspace).iter().map(|option| option.join(" ") + "\n").collect()
}
