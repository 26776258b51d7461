mod lists;
mod text;
mod trace;
