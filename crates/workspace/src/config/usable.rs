//! Checks the texts among the settings that have to be a glob, a branch or an address.

use std::path::Path;

use runecho_model::http::is_web_address;

use crate::config::Settings;
use crate::glob::PathSet;

impl Settings {
    /// Returns a problem for each value that has the right type and still cannot be used.
    ///
    /// The default does not replace such a value. If it did, private files would be read and the default
    /// address would be called.
    pub fn unusable_values(&self) -> Vec<String> {
        let mut problems = Vec::new();

        // The private globs are among those that the index leaves out, so a bad one would be reported twice.
        if let Err(error) = PathSet::new(&self.domains.private) {
            problems.push(format!("`domains.private` cannot be used: {error:#}"));
        } else if let Err(error) = self.index.exclusions(Path::new("")) {
            problems.push(format!("{error:#}"));
        }

        if self.guard.protected_branches.iter().any(|name| name.contains(char::is_whitespace)) {
            let problem = "`guard.protected_branches` has a name with a space, which no branch has; \
                           separate the branches with commas";
            problems.push(problem.to_owned());
        }

        let addresses =
            [("api.url", Some(&self.api.url)), ("otlp.endpoint", self.otlp.endpoint.as_ref())];
        for (name, address) in addresses {
            if address.is_some_and(|address| !is_web_address(address.trim())) {
                problems.push(format!(
                    "`{name}` needs an address that starts with `https://` or `http://` and has no spaces"
                ));
            }
        }
        problems
    }
}
