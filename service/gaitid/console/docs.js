// The page at /docs. Without `validatorUrl: null`, Swagger UI may report its address to swagger.io.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null });
