mod function_coverage;
mod lists;
mod text;
