//! What the page asks, and how whoever embeds the daemon answers what needs geometry.

use std::{collections::HashMap, error::Error, str::FromStr};

use openacre_worldpart::World;

/// Answers the inspector's questions that the daemon cannot. It is called from the HTTP threads,
/// several at once, and so never delays planning.
pub trait Supplement: Send + Sync {
    /// What it answers, each at `/api/TOPIC`. The page leaves out what is not listed.
    fn topics(&self) -> &[&str];

    /// Answers about one of its topics, from the revision that is being served.
    ///
    /// # Errors
    /// A sentence, which is shown to whoever asked.
    fn answer(
        &self,
        world: &World,
        question: &Question,
    ) -> Result<Answer, Box<dyn Error + Send + Sync>>;
}

/// What a [`Question`] is answered with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// A document.
    Json(serde_json::Value),
    /// A picture's file.
    Png(Vec<u8>),
    /// An array, in a layout that the topic defines.
    Bytes(Vec<u8>),
}

/// A request for `/api/TOPIC?NAME=VALUE&…`.
#[derive(Clone, Debug)]
pub struct Question {
    topic: String,
    values: HashMap<String, String>,
}

impl Question {
    pub(crate) fn new(topic: &str, query: &str) -> Self {
        Self {
            topic: topic.to_owned(),
            values: form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        }
    }

    /// What it is about.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// A value.
    ///
    /// # Errors
    /// A sentence that says it is missing.
    pub fn text(&self, name: &str) -> Result<&str, String> {
        let value = self.values.get(name).map(String::as_str);
        value.ok_or_else(|| format!("{name} is missing"))
    }

    /// A value that is `N` numbers with commas between, each within 10¹² of 0.
    ///
    /// # Errors
    /// A sentence that says it is missing, or is not such numbers.
    pub fn numbers<const N: usize>(&self, name: &str) -> Result<[f64; N], String> {
        let text = self.text(name)?;
        let number = |it: &str| it.parse().ok().filter(|it: &f64| it.abs() <= 1e12);
        let numbers: Option<Vec<_>> = text.split(',').map(number).collect();
        (numbers.and_then(|it| it.try_into().ok())).ok_or_else(|| {
            format!("{name} is {text:?}, but must be {N} numbers with commas between")
        })
    }

    /// A whole number, if it is given.
    pub(crate) fn whole<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let parse = |text: &str| {
            (text.parse()).map_err(|_| format!("{name} is {text:?}, but must be a whole number"))
        };
        self.text(name).ok().map(parse).transpose()
    }
}
