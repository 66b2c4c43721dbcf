//! Problems and files as responses.

use crate::protocol::FILE_TYPE;
use crate::protocol::problem::{PROBLEM_TYPE, Problem, ProblemKind};
use crate::serve::failure::Outcome;
use crate::serve::spool::Spooled;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{
    CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use axum::response::{IntoResponse, Response};
use std::io::SeekFrom;
use tokio::io::AsyncSeekExt;
use tokio_util::io::ReaderStream;

/// The bytes of a file that are sent at once.
const PIECE_BYTES: usize = 32 << 10;

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.kind.status()).expect("each kind has a valid status");
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_TYPE)], self.to_json()).into_response();
        if let Some(delay) = self.retry_after {
            response.headers_mut().insert(RETRY_AFTER, delay.as_secs().into());
        }
        if self.kind == ProblemKind::Unauthorized {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self.kind);
        response
    }
}

/// Returns a response whose body is one of the library's files.
pub(super) async fn file(contents: Spooled) -> Outcome<Response> {
    let (length, body) = match contents {
        Spooled::Memory(bytes) => (bytes.len() as u64, Body::from(bytes)),
        Spooled::File(file) => {
            let mut file = tokio::fs::File::from_std(file.try_clone()?);
            let length = file.seek(SeekFrom::End(0)).await?;
            file.rewind().await?;
            (length, Body::from_stream(ReaderStream::with_capacity(file, PIECE_BYTES)))
        }
    };
    let headers =
        [(CONTENT_TYPE, HeaderValue::from_static(FILE_TYPE)), (CONTENT_LENGTH, length.into())];
    Ok((headers, body).into_response())
}
