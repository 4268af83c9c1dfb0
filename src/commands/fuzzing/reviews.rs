//! Fuzzing of both webhook routes.

use std::sync::LazyLock;

use base64::prelude::*;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::cluster::{Lookup, Manifests};
use crate::server::App;
use crate::server::review::{Route, answer};
use crate::server::tls::Identity;

static SERVER: LazyLock<(Runtime, App)> = LazyLock::new(|| {
    let app = App::new(
        super::world::snapshot(),
        Lookup::Standalone(Manifests::default()),
        Identity::new(),
    );
    (Builder::new_current_thread().enable_time().build().unwrap(), app)
});

fn response(route: Route, body: &[u8]) -> Option<Value> {
    let (runtime, app) = &*SERVER;
    let json = runtime.block_on(answer(app, route, body)).ok()?;
    Some(serde_json::from_slice::<Value>(&json).unwrap()["response"].take())
}

/// A reply has its request's uid, no privileged pod gets in, and a patch applies and is complete.
pub fn review(body: &[u8]) {
    let responses = [Route::Validate, Route::Mutate].map(|route| response(route, body));
    // An ordinary JSON parser is the second opinion on what the body says.
    let ([Some(verdict), Some(mutation)], Ok(mut review)) =
        (responses, serde_json::from_slice::<Value>(body))
    else {
        return;
    };
    let Some(request) = review.get_mut("request").filter(|request| request.is_object()) else {
        return;
    };
    assert_eq!((&verdict["uid"], &mutation["uid"]), (&request["uid"], &request["uid"]));
    let is_new_pod = request["operation"] == "CREATE"
        && request["resource"]["resource"] == "pods"
        && request["resource"]["group"] == ""
        && request["subResource"].is_null();
    if is_new_pod
        && request["object"]["spec"]["containers"][0]["securityContext"]["privileged"] == true
    {
        assert_eq!(verdict["allowed"], false);
    }
    if let Some(patch) = mutation["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch(&mut request["object"], &patch).unwrap();
        let again = response(Route::Mutate, review.to_string().as_bytes()).unwrap();
        assert_eq!(again["patch"], Value::Null, "{review}");
    }
}
