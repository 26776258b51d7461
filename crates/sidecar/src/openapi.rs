//! The OpenAPI document.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use testsieve_api::Problem;

use crate::endpoint::{Endpoint, JSON};

pub fn document(endpoints: &[Endpoint]) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let describe = |endpoint: &Endpoint| {
        let method = if endpoint.request.is_some() { "post" } else { "get" };
        (endpoint.path.to_owned(), json!({ method: operation(endpoint, &mut schemas) }))
    };
    let paths: Map<String, Value> = endpoints.iter().map(describe).collect();
    json!({
        "openapi": "3.1.0",
        "info": { "title": "testsieve", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "security": [{ "token": [] }],
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
    })
}

fn operation(endpoint: &Endpoint, schemas: &mut SchemaGenerator) -> Value {
    let (content_type, reply) = endpoint.reply;
    let mut operation = json!({
        "summary": endpoint.summary,
        "responses": {
            "200": { "description": "Done", "content": { content_type: { "schema": reply(schemas) } } },
            "default": {
                "description": "Refused, with the cause",
                "content": { JSON: { "schema": schemas.subschema_for::<Problem>() } },
            },
        },
    });
    if let Some(request) = endpoint.request {
        let mut content = json!({ JSON: { "schema": request(schemas) } });
        if let Some(file) = endpoint.xml {
            content["application/xml"] = json!({ "schema": { "description": file } });
        }
        operation["requestBody"] = json!({ "required": true, "content": content });
    }
    if let Some(describe) = endpoint.query {
        let query = describe(schemas);
        let fields = query.get("properties").and_then(Value::as_object).into_iter().flatten();
        let parameter = |(name, schema)| json!({ "name": name, "in": "query", "schema": schema });
        operation["parameters"] = fields.map(parameter).collect();
    }
    if !endpoint.needs_token {
        operation["security"] = json!([]);
    }
    operation
}
