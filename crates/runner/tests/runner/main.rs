mod options;
mod run;
