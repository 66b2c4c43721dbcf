//! The URL of a server, or of one of its models.

use super::error::{AskError, Outcome};
use crate::protocol::MODELS;
use percent_encoding::percent_decode_str;
use std::net::IpAddr;
use ureq::http::Uri;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    /// The scheme, the host and the port.
    origin: String,
    /// The path that a proxy puts before the protocol's own.
    prefix: String,
    pub host: String,
    pub model: Option<String>,
}

impl Address {
    pub(super) fn parse(url: &str) -> Outcome<Self> {
        const FORM: &str = "it must have the form http://HOST:PORT or https://HOST";
        let uri: Uri = url.trim().parse().map_err(|_| AskError::Url(FORM))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(AskError::Url(FORM));
        };
        if authority.as_str().contains('@') || uri.query().is_some() {
            return Err(AskError::Url("it must have no user, password or query"));
        }
        let path = uri.path().trim_end_matches('/');
        let (prefix, model) = match path.rsplit_once(&format!("{MODELS}/")) {
            Some((prefix, model)) => (prefix, Some(decoded(model))),
            None => (path.trim_end_matches(MODELS), None),
        };
        let origin = format!("{scheme}://{authority}");
        Ok(Self { origin, prefix: prefix.into(), host: authority.host().into(), model })
    }

    /// Returns the reading in which the path's last part is a model's name, as in `http://HOST/NAME`.
    pub(super) fn as_short_form(&self) -> Option<Self> {
        let (prefix, model) = self.prefix.rsplit_once('/').filter(|_| self.model.is_none())?;
        Some(Self { prefix: prefix.into(), model: Some(decoded(model)), ..self.clone() })
    }

    /// Returns the URL of the server, which the protocol's paths follow.
    pub(super) fn base(&self) -> String {
        format!("{}{}", self.origin, self.prefix)
    }

    pub(super) fn has_tls(&self) -> bool {
        self.origin.starts_with("https:")
    }

    pub(super) fn is_loopback(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    }
}

fn decoded(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_a_server_and_perhaps_a_model() {
        for (url, base, model, is_loopback) in [
            ("http://127.0.0.1:8080/", "http://127.0.0.1:8080", None, true),
            ("http://[::1]:1/v1/models", "http://[::1]:1", None, true),
            (
                "https://example.org/fhe/v1/models/my%20model/",
                "https://example.org/fhe",
                Some("my model"),
                false,
            ),
            ("http://localhost.example.org", "http://localhost.example.org", None, false),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!(
                (&*address.base(), address.model.as_deref(), address.is_loopback()),
                (base, model, is_loopback)
            );
        }
        for url in [
            "localhost:8080",
            "ftp://localhost",
            "http://me:secret@localhost",
            "http://localhost/?a",
            "",
        ] {
            assert!(matches!(Address::parse(url), Err(AskError::Url(_))), "{url}");
        }
    }
}
