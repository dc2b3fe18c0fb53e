//! Sorts a program's arguments into options and operands, as `getopt` would.

pub(crate) use runecho_workspace::text::is_among;

/// Options are named as they are written: `-f`, `--force`. Lists of names are separated by spaces.
#[derive(Debug, Default)]
pub(crate) struct Options<'a> {
    given: Vec<(String, Option<&'a str>)>,
    pub(crate) operands: Vec<&'a str>,
    /// How many operands came before `--`, if it was there.
    pub(crate) separator: Option<usize>,
}

impl<'a> Options<'a> {
    /// Options may come anywhere. Those in `with_value` take the next argument.
    pub(crate) fn parse(args: &'a [String], with_value: &str) -> Self {
        let mut options = Self::default();
        let mut rest = options.read(args, with_value);
        while let [operand, after @ ..] = rest {
            options.operands.push(operand);
            rest =
                if options.separator.is_some() { after } else { options.read(after, with_value) };
        }
        options
    }

    /// Reads the options before the first operand, and returns them with the arguments from there on.
    pub(crate) fn leading(args: &'a [String], with_value: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let rest = options.read(args, with_value);
        (options, rest)
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| is_among(name, names))
    }

    pub(crate) fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    pub(crate) fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.named_values(names).map(|(_, value)| value)
    }

    /// Returns the values of the options `names` in the order given, each after the option that it belongs
    /// to.
    pub(crate) fn named_values(&self, names: &str) -> impl Iterator<Item = (&str, &'a str)> {
        self.given
            .iter()
            .filter(move |(name, _)| is_among(name, names))
            .filter_map(|(name, value)| Some((name.as_str(), (*value)?)))
    }

    fn read(&mut self, mut args: &'a [String], with_value: &str) -> &'a [String] {
        while let [arg, rest @ ..] = args {
            if arg == "--" {
                self.separator = Some(self.operands.len());
                return rest;
            }
            if arg.len() < 2 || !arg.starts_with('-') {
                break;
            }
            args = rest;
            let mut next = || args.split_off_first().map(String::as_str);
            if let Some((name, value)) = arg.split_once('=')
                && arg.starts_with("--")
            {
                self.given.push((name.to_owned(), Some(value)));
            } else if arg.starts_with("--") || is_among(arg, with_value) {
                self.given.push((arg.clone(), is_among(arg, with_value).then(next).flatten()));
            } else {
                for (at, letter) in arg.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    if is_among(&name, with_value) {
                        let attached =
                            Some(&arg[at + letter.len_utf8()..]).filter(|value| !value.is_empty());
                        self.given.push((name, attached.or_else(&mut next)));
                        break;
                    }
                    self.given.push((name, None));
                }
            }
        }
        args
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_values_and_the_separator() {
        let args: Vec<_> =
            "a -fde x -ey --to=z --dry b -- -n".split(' ').map(str::to_owned).collect();
        let options = Options::parse(&args, "-e");
        assert!(options.has("-d") && options.has("--dry") && !options.has("-n -y"));
        assert_eq!(options.values("-e --to").collect::<Vec<_>>(), ["x", "y", "z"]);
        assert_eq!((options.operands, options.separator), (vec!["a", "b", "-n"], Some(2)));
    }
}
