mod credentials;
mod paths;
