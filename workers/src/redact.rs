//! Takes secrets out of what a service or a program answers, however it has encoded them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use caseload_engine::{Fault, Name, Outcome, Value};
use parking_lot::RwLock;
use regex::Regex;

use crate::limits::{KNOWN_TOKENS, MESSAGE_BYTES, TOKEN_MEMORY};

pub(crate) const MARK: &str = "[redacted]";

/// A shorter secret is likely to be part of ordinary text, so it is sought only as a word of its own.
const DISTINCT_BYTES: usize = 8;

/// The secrets of one worker or one auth policy.
#[derive(Default)]
pub(crate) struct Redactor(RwLock<Known>);

#[derive(Default)]
struct Known {
    lasting: Vec<Arc<Pattern>>,
    tokens: VecDeque<Arc<Pattern>>,
    included: Vec<Arc<Redactor>>,
}

struct Pattern {
    secret: String,
    spellings: Regex,
    learned_at: Instant,
}

impl Redactor {
    pub fn learn(&self, secret: &str) -> Result<(), Fault> {
        if !self.0.read().lasting.iter().any(|known| known.secret == secret) {
            let pattern = Pattern::new(secret)?;
            let lasting = &mut self.0.write().lasting;
            lasting.push(Arc::new(pattern));
            // One secret may hold another, and would be left half legible if the shorter went first.
            lasting.sort_by_key(|known| std::cmp::Reverse(known.secret.len()));
        }
        Ok(())
    }

    /// Learns a secret that is replaced from time to time, and forgets those that were replaced long ago.
    pub fn learn_token(&self, token: &str) -> Result<(), Fault> {
        let pattern = Pattern::new(token)?;
        let tokens = &mut self.0.write().tokens;
        tokens.retain(|known| known.secret != token);
        tokens.push_front(Arc::new(pattern));
        let recent = tokens.iter().take_while(|known| known.learned_at.elapsed() < TOKEN_MEMORY).count();
        tokens.truncate(KNOWN_TOKENS.1.min(recent + KNOWN_TOKENS.0));
        Ok(())
    }

    /// Also seeks whatever the other knows, now or later.
    pub fn include(&self, other: &Arc<Self>) {
        let included = &mut self.0.write().included;
        if !included.iter().any(|known| Arc::ptr_eq(known, other)) {
            included.push(other.clone());
        }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.sought().replace(text, 0)
    }

    /// The fault with no secret in its message, which is then cut to length.
    pub fn fault(&self, mut fault: Fault) -> Fault {
        let text = self.text(&fault.message);
        let end = text.floor_char_boundary(MESSAGE_BYTES);
        fault.message = format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" });
        fault
    }

    pub fn outcome(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Completed(mut output) => {
                let sought = self.sought();
                if !sought.0.is_empty() {
                    sought.strike(&mut output);
                }
                Outcome::Completed(output)
            }
            Outcome::Fault(fault) => self.fault(fault).into(),
            pending => pending,
        }
    }

    fn sought(&self) -> Sought {
        let known = self.0.read();
        let included = known.included.iter().flat_map(|other| other.sought().0);
        Sought(known.tokens.iter().chain(&known.lasting).cloned().chain(included).collect())
    }
}

/// All that a redactor seeks at one moment, so that an output's many texts cost no lock each.
struct Sought(Vec<Arc<Pattern>>);

impl Sought {
    /// Keys and numbers give an output its shape, which a short password that happens to match must not change.
    fn strike(&self, value: &mut Value) {
        let is_in = |shape: &str| matches!(self.replace(shape, DISTINCT_BYTES), Cow::Owned(_));
        match value {
            Value::String(text) if let Cow::Owned(changed) = self.replace(text, 0) => *text = changed.into(),
            Value::Int(number) if is_in(&number.to_string()) => *value = MARK.into(),
            Value::Array(items) => Arc::make_mut(items).iter_mut().for_each(|item| self.strike(item)),
            Value::Object(members) => {
                let members = Arc::make_mut(members);
                members.values_mut().for_each(|member| self.strike(member));
                if members.keys().any(|key| is_in(key)) {
                    let struck = |(key, member): (Name, _)| (self.replace(&key, DISTINCT_BYTES).into(), member);
                    *members = members.drain(..).map(struck).collect();
                }
            }
            _ => {}
        }
    }

    /// The text is borrowed unless it held a secret of at least this many bytes.
    fn replace<'a>(&self, text: &'a str, shortest: usize) -> Cow<'a, str> {
        self.0.iter().filter(|pattern| pattern.secret.len() >= shortest).fold(
            text.into(),
            |text, pattern| match pattern.spellings.is_match(&text) {
                true => pattern.spellings.replace_all(&text, MARK).into_owned().into(),
                false => text,
            },
        )
    }
}

impl Pattern {
    fn new(secret: &str) -> Result<Self, Fault> {
        let spell = |text: &str| text.chars().map(spellings).collect::<String>();
        let forms = if secret.len() >= DISTINCT_BYTES {
            let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
            let encoded = base64_forms(secret).map(|form| spell(&form));
            [spell(secret), format!("(?i-u:{hex})")].into_iter().chain(encoded).collect()
        } else {
            let edge =
                |end: Option<char>| if end.is_some_and(|end| end.is_ascii_alphanumeric()) { r"(?-u:\b)" } else { "" };
            let word = |text: &str| [edge(text.chars().next()), &spell(text), edge(text.chars().last())].concat();
            vec![word(secret), word(&STANDARD_NO_PAD.encode(secret))]
        };
        // The library's error would quote the pattern.
        let spellings = Regex::new(&forms.join("|")).map_err(|_| Fault::retryable("a secret is too long"))?;
        Ok(Self { secret: secret.to_owned(), spellings, learned_at: Instant::now() })
    }
}

/// The Base64 that stands for the secret alone, at each of the three places where it can begin in longer text.
fn base64_forms(secret: &str) -> impl Iterator<Item = String> {
    [STANDARD_NO_PAD, URL_SAFE_NO_PAD].into_iter().flat_map(move |alphabet| {
        (0..3usize).map(move |before| {
            let encoded = alphabet.encode([&[0; 2][..before], secret.as_bytes()].concat());
            encoded[(before * 4).div_ceil(3)..(before + secret.len()) * 4 / 3].to_owned()
        })
    })
}

/// A pattern for one character as it is, or as a URL, JSON or HTML may escape it.
fn spellings(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.into();
    }
    let plain = regex::escape(&character.to_string());
    let percent: String = character.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let json: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let code = u32::from(character);
    let named = match character {
        ' ' => r"|\+",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        '&' | '<' | '>' | '"' | '\'' => "|&(?:amp|lt|gt|quot|apos);",
        _ => "",
    };
    format!(r"(?:(?i-u:{percent}|{json}|&#0*{code};|&#x0*{code:x};{named})|\\*{plain})")
}
