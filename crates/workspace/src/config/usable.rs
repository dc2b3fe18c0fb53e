//! Checks the texts among the settings that have to be a glob, a branch or an address.

use runecho_model::http::is_web_address;

use crate::config::Settings;
use crate::glob::PathSet;

impl Settings {
    /// Returns a problem for each value that has the right type and still cannot be used.
    ///
    /// Such a value stays in force. If it were dropped, private files would be read and the default
    /// address would be called.
    pub fn unusable_values(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut note = |name: &str, why: &str| problems.push(format!("`{name}` {why}"));

        let private = &self.domains.private;
        // The private globs are added to those that the index leaves out.
        let excluded = self.index.exclude.iter().filter(|glob| !private.contains(glob));
        let glob_sets =
            [("domains.private", PathSet::new(private)), ("index.exclude", PathSet::new(excluded))];
        for (name, set) in glob_sets {
            if let Err(error) = set {
                note(name, &format!("cannot be used: {error:#}"));
            }
        }

        if self.guard.protected_branches.iter().any(|name| name.contains(char::is_whitespace)) {
            note(
                "guard.protected_branches",
                "has a name with a space, which no branch has; separate the branches with commas",
            );
        }

        let addresses =
            [("api.url", Some(&self.api.url)), ("otlp.endpoint", self.otlp.endpoint.as_ref())];
        for (name, address) in addresses {
            if address.is_some_and(|address| !is_web_address(address)) {
                note(name, "needs an address that starts with `https://` or `http://`");
            }
        }
        problems
    }
}
