mod classify;
mod config;
mod metafile;
