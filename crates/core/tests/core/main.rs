mod classify;
mod config;
mod lists;
mod metafile;
mod opened;
mod run;
mod text;
mod trace;
