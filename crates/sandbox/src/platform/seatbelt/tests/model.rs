//! Reads a profile, and decides as Seatbelt is known to. It shows what the text says, not what a Mac does.

use std::collections::HashMap;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use regex::Regex;

#[derive(Clone, Debug)]
enum Form {
    Word(String),
    Text(String),
    List(Vec<Form>),
}

fn parse(chars: &mut Peekable<Chars>, is_top: bool) -> Vec<Form> {
    let mut forms = Vec::new();
    while let Some(next) = chars.next() {
        match next {
            '(' => forms.push(Form::List(parse(chars, false))),
            ')' if is_top => panic!("a bracket closes nothing"),
            ')' => return forms,
            ';' => while chars.next_if(|it| *it != '\n').is_some() {},
            '"' => {
                let mut text = String::new();
                loop {
                    match chars.next().expect("a string that ends") {
                        '"' => break,
                        '\\' => text.push(chars.next_if(|it| "\\\"".contains(*it)).unwrap()),
                        other => text.push(other),
                    }
                }
                assert!(text.len() <= 900, "too long for the reader: {text}");
                forms.push(Form::Text(text));
            }
            ' ' | '\n' => {}
            _ => {
                let rest = std::iter::from_fn(|| chars.next_if(|it| !" \n()\"".contains(*it)));
                forms.push(Form::Word([next].into_iter().chain(rest).collect()));
            }
        }
    }
    assert!(is_top, "a bracket stays open");
    forms
}

impl Form {
    fn split(&self) -> (&str, &[Form]) {
        match self {
            Self::List(forms) => (forms[0].word().unwrap(), &forms[1..]),
            other => panic!("{other:?}"),
        }
    }

    fn word(&self) -> Option<&str> {
        match self {
            Self::Word(word) => Some(word),
            _ => None,
        }
    }

    fn text(&self) -> String {
        if let Self::Text(text) = self {
            return text.clone();
        }
        let (function, pieces) = self.split();
        assert_eq!(function, "string-append");
        pieces.iter().map(Self::text).collect()
    }
}

pub struct Model {
    forms: Vec<Form>,
    regexes: std::cell::RefCell<HashMap<String, Regex>>,
}

impl Model {
    pub fn new(profile: &str) -> Self {
        Self {
            forms: parse(&mut profile.chars().peekable(), true),
            regexes: Default::default(),
        }
    }

    /// The words that each statement starts with.
    pub fn outline(&self) -> Vec<Vec<&str>> {
        fn words(form: &Form) -> Vec<&str> {
            let (verb, rest) = form.split();
            [verb]
                .into_iter()
                .chain(rest.iter().map_while(Form::word))
                .collect()
        }
        self.forms.iter().map(words).collect()
    }

    /// `kind` is `REGULAR-FILE`, `DIRECTORY` or `SYMLINK`.
    pub fn allows(&self, operation: &str, path: &Path, kind: &str) -> bool {
        let family = operation.rsplit_once('-').unwrap().0.to_owned() + "*";
        let decide = |name: &str| {
            self.forms.iter().rev().find_map(|form| {
                let (verdict, rest) = form.split();
                let (names, filters) = rest.split_at(rest.iter().map_while(Form::word).count());
                let applies = names.iter().any(|it| it.word() == Some(name))
                    && (filters.is_empty()
                        || filters.iter().any(|it| self.matches(it, path, kind)));
                applies.then_some(verdict == "allow")
            })
        };
        [operation, &family, "default"]
            .into_iter()
            .find_map(decide)
            .unwrap()
    }

    fn matches(&self, filter: &Form, path: &Path, kind: &str) -> bool {
        let inner = |it: &Form| self.matches(it, path, kind);
        match filter.split() {
            ("require-all", filters @ [_, ..]) => filters.iter().all(inner),
            ("require-any", filters @ [_, ..]) => filters.iter().any(inner),
            ("require-not", [filter]) => !inner(filter),
            ("subpath", [folder]) => path.starts_with(folder.text()),
            ("literal", [only]) => path == Path::new(&only.text()),
            ("vnode-type", [wanted]) => wanted.word() == Some(kind),
            ("extension", _) => false,
            ("regex", [source]) => {
                let mut regexes = self.regexes.borrow_mut();
                let regex = regexes
                    .entry(source.text())
                    .or_insert_with_key(|it| Regex::new(it).unwrap());
                regex.is_match(path.to_str().unwrap())
            }
            (name, []) => {
                let mut all = self.forms.iter().map(Form::split);
                let defined = all.find(|it| it.0 == "define" && it.1[0].split().0 == name);
                inner(&defined.unwrap().1[1])
            }
            other => panic!("{other:?}"),
        }
    }
}
