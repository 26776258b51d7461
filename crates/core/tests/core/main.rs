mod classify;
mod config;
mod lists;
mod metafile;
mod opened;
mod text;
mod trace;
