mod dumps;
mod host;
mod reports;
mod support;
