//! Secrets are read from their place, and come back in no outcome.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::json;

use crate::rig::{Bench, Expect, SECRET, Service, folder, reply, start, status};

/// The secret as services are known to echo it.
fn spellings() -> Vec<String> {
    let form: String = url::form_urlencoded::byte_serialize(SECRET.as_bytes()).collect();
    let mut all = vec![
        SECRET.to_owned(),
        json!(SECRET).to_string().replace('/', "\\/"),
        SECRET.replace('"', "\\\"").replace('<', "\\u003c").replace('>', "\\u003E"),
        SECRET.replace('&', "&amp;").replace('"', "&#34;").replace('<', "&lt;").replace('>', "&#x3e;"),
        SECRET.bytes().map(|byte| format!("{byte:02X}")).collect(),
        form.to_lowercase(),
        form.replace('%', "%25"),
        form,
    ];
    for before in ["", "a", "ab"] {
        all.extend([STANDARD, URL_SAFE].map(|alphabet| alphabet.encode(format!("{before}{SECRET}!"))));
    }
    all
}

#[tokio::test]
async fn a_secret_that_a_service_echoes_is_in_no_fault_and_no_output() {
    let service = Service::new(|seen| match seen.json()["echo"].as_str() {
        Some(text) => status(500, &[], text),
        None => reply(200, json!({"echo": [seen.target, seen.header("x-key")], SECRET: 1})),
    })
    .await;
    let table = "query.key.file = 'secret'\nheaders.X-Key.file = 'secret'";
    let bench = Bench::new(&format!("type = 'http'\nurl = '{}'\n{table}", service.url)).await;
    for text in spellings() {
        let message = bench.run(json!({"echo": text})).await.fault().message;
        let rest = message.strip_prefix("HTTP 500 Internal Server Error: ").unwrap().replace("[redacted]", "");
        assert!(rest.len() <= 8, "{text} came back as {message}");
    }
    assert_eq!(
        bench.run(json!({})).await.output(),
        json!({"echo": ["/?key=[redacted]", "[redacted]"], "[redacted]": 1})
    );
    assert_eq!((service.last().query("key").unwrap().as_str(), service.last().header("x-key")), (SECRET, SECRET));
}

#[tokio::test]
async fn a_cut_leaves_no_half_of_a_secret() {
    let table =
        "type = 'script'\ncommand = ['sh', '-c', 'echo \"$KEY $KEY $KEY\"']\nenv.KEY.file = 'secret'\nmax_output = 26";
    let output = Bench::new(table).await.run(json!({})).await.output();
    assert_eq!(output["stdout"], json!("[redacted] [redacted] [red"));
}

#[tokio::test]
async fn a_short_secret_does_not_damage_other_text() {
    let dir = folder();
    std::fs::write(dir.path().join("secret"), "\u{feff}pass\r\n").unwrap();
    let bench = Bench::in_folder(dir, "type = 'script'\ncommand = ['cat']\nenv.KEY.file = 'secret'").await;
    let output = bench.run(json!({"pass": "the passenger said pass."})).await.output();
    assert_eq!(output, json!({"pass": "the passenger said [redacted]."}));
}

#[tokio::test]
async fn a_secret_comes_from_a_variable_and_a_missing_one_is_named() {
    let script = "type = 'script'\ncommand = ['sh', '-c', 'echo ${#KEY}']";
    let bench = Bench::new(&format!("{script}\nenv.KEY.env = 'CARGO_PKG_NAME'")).await;
    assert_eq!(bench.run(json!({})).await.output()["stdout"], json!("16\n"));
    let error = start(folder().path(), &format!("{script}\nenv.KEY.env = 'NO_SUCH_TOKEN'")).await.err().unwrap();
    assert_eq!(error.to_string(), "[workers.w]: a secret is missing: the variable NO_SUCH_TOKEN is not set");
}

#[tokio::test]
async fn a_secret_of_digits_is_found_as_a_number_and_as_a_key_at_any_depth() {
    let dir = folder();
    std::fs::write(dir.path().join("secret"), "4711081542").unwrap();
    let bench = Bench::in_folder(dir, "type = 'script'\ncommand = ['cat']\nenv.KEY.file = 'secret'").await;
    let output = bench.run(json!({"rows": [{"a": 4711081542_u64, "pin 4711081542": [7], "z": 4711}]})).await.output();
    assert_eq!(output.to_string(), r#"{"rows":[{"a":"[redacted]","pin [redacted]":[7],"z":4711}]}"#);
}
