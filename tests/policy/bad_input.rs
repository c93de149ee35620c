//! Payloads that are no request, or a malformed one.

use crate::support::*;

#[test]
fn a_payload_that_is_no_request_is_rejected_with_the_cause() {
    let payloads: [(&[u8], &str); 6] = [
        (b"", "not valid JSON at byte 0"),
        (br#"{"request": {"object": {"secret": "hun"#, "not valid JSON at byte 38"),
        (b"{\"a\": \"\xff\"}", "not valid JSON at byte 7"),
        (b"[]", "request is missing"),
        (br#"{"request": 1}"#, "request is not an object"),
        (
            br#"{"request": {"kind": {"kind": "Pod"}, "namespace": "a", "object": {}}}"#,
            "settings: none were given",
        ),
    ];
    for (payload, cause) in payloads {
        Case::create(&pod("{}")).send(payload).is_rejected(&[cause]);
    }
}

#[test]
fn a_malformed_request_names_the_part_and_shows_none_of_it() {
    for (pointer, value, cause) in [
        ("/object", "secret", "request.object is missing or not an object"),
        ("/namespace", "''", "request.namespace is missing"),
        ("/operation", "secret", "request.operation is not"),
        ("/object/metadata", "[secret]", "request.object.metadata is not an object"),
        ("/object/metadata/labels", "{secret: 1}", "request.object.metadata has labels"),
        ("/object/spec/template", "secret", "request.object.spec.template is not an object"),
        (
            "/oldObject/spec/template/metadata/labels",
            "[secret]",
            "request.oldObject.spec.template has labels",
        ),
    ] {
        let reply = Case::touch(&workload("Deployment")).request(pointer, value).run();
        assert!(!reply.is_rejected(&[cause]).response.to_string().contains("secret"));
    }
}
