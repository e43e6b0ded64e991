# Kept by hand. The service validates every request against this file.
openapi: 3.2.0
info:
  title: driftlint example service
  version: 1.0.0
  description: >-
    Reads handwritten digits and recommends shop departments. Answers to a POST whose body was
    read carry a Server-Timing header. An X-Client-Id header names the caller in the log.
servers:
  - url: http://127.0.0.1:8000

paths:
  /v1/classify:
    post:
      operationId: classify
      summary: Read one digit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClassifyRequest"}
      responses:
        "200":
          description: The digit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClassifyResponse"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /v1/classify/batch:
    post:
      operationId: classifyBatch
      summary: Read many digits
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BatchRequest"}
      responses:
        "200":
          description: A prediction for each instance, in order and with its id.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchResponse"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /v1/classify/stream:
    post:
      operationId: classifyStream
      summary: Read many digits, as server-sent events
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BatchRequest"}
      responses:
        "200":
          description: An event for each instance, in order and with its id.
          content:
            text/event-stream:
              itemSchema:
                type: object
                required: [data]
                properties:
                  data:
                    type: string
                    contentMediaType: application/json
                    contentSchema: {$ref: "#/components/schemas/Prediction"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /v1/embed:
    post:
      operationId: embed
      summary: Turn a digit's image into a vector
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EmbedRequest"}
      responses:
        "200":
          description: The classifier's last hidden layer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EmbedResponse"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /v1/recommend:
    post:
      operationId: recommend
      summary: Rank the shop's departments for a shopper
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RecommendRequest"}
      responses:
        "200":
          description: The departments, best first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RecommendResponse"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /v1/models:
    get:
      operationId: listModels
      summary: List the models and their versions
      responses:
        "200":
          description: Every model that is loaded.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelList"}

  /v2/models/digits:
    get:
      operationId: modelMetadata
      summary: Describe the newest classifier (Open Inference Protocol)
      responses:
        "200":
          description: Its tensors.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelMetadata"}

  /v2/models/digits/infer:
    post:
      operationId: infer
      summary: Run the newest classifier (Open Inference Protocol)
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/InferRequest"}
      responses:
        "200":
          description: Every output of the model.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/InferResponse"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/NotJson"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Overloaded"}
        "500": {$ref: "#/components/responses/ModelFailed"}

  /healthz:
    get:
      operationId: health
      summary: Say where the models run
      responses:
        "200":
          description: The service is up.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Health"}

  /openapi.yaml:
    get:
      operationId: spec
      summary: Give this document
      responses:
        "200":
          description: The spec that this server publishes.
          content:
            application/yaml: {}

components:
  schemas:
    ClassifyRequest:
      type: object
      additionalProperties: false
      required: [pixels]
      properties:
        model_version: {$ref: "#/components/schemas/DigitsVersion"}
        pixels: {$ref: "#/components/schemas/Pixels"}
        temperature: {$ref: "#/components/schemas/Temperature"}

    ClassifyResponse:
      type: object
      required: [model_version, label, probabilities]
      properties:
        model_version: {type: string}
        label: {$ref: "#/components/schemas/Label"}
        probabilities: {$ref: "#/components/schemas/Probabilities"}

    BatchRequest:
      type: object
      additionalProperties: false
      required: [instances]
      properties:
        model_version: {$ref: "#/components/schemas/DigitsVersion"}
        instances:
          type: array
          minItems: 1
          maxItems: 64 # the model's max_batch_size
          items:
            type: object
            additionalProperties: false
            required: [id, pixels]
            properties:
              id: {$ref: "#/components/schemas/Id"}
              pixels: {$ref: "#/components/schemas/Pixels"}
        temperature: {$ref: "#/components/schemas/Temperature"}

    BatchResponse:
      type: object
      required: [model_version, predictions]
      properties:
        model_version: {type: string}
        predictions:
          type: array
          items: {$ref: "#/components/schemas/Prediction"}

    Prediction:
      type: object
      required: [id, label, probabilities]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        label: {$ref: "#/components/schemas/Label"}
        probabilities: {$ref: "#/components/schemas/Probabilities"}

    EmbedRequest:
      type: object
      additionalProperties: false
      required: [pixels]
      properties:
        model_version: {$ref: "#/components/schemas/DigitsVersion"}
        pixels: {$ref: "#/components/schemas/Pixels"}

    EmbedResponse:
      type: object
      required: [model_version, embedding]
      properties:
        model_version: {type: string}
        embedding:
          type: array
          minItems: 32
          maxItems: 32
          items: {type: number}

    RecommendRequest:
      type: object
      additionalProperties: false
      required: [model_version, user_segment, monthly_spend, days_since_order]
      properties:
        model_version:
          description: The version that the caller expects to be deployed.
          type: string
          enum: [v2.1.3]
        user_segment:
          type: string
          enum: [new, returning, business, vip]
        monthly_spend: {type: number, minimum: 0, maximum: 5000}
        days_since_order: {type: integer, minimum: 0, maximum: 365}
        top_k: {type: integer, minimum: 1, maximum: 6, default: 3}
        temperature: {$ref: "#/components/schemas/Temperature"}
      examples:
        - model_version: v2.1.3
          user_segment: returning
          monthly_spend: 80.5
          days_since_order: 12
          temperature: 1

    RecommendResponse:
      type: object
      required: [model_version, recommendations]
      properties:
        model_version: {type: string}
        recommendations:
          type: array
          items:
            type: object
            required: [item, score]
            properties:
              item:
                type: string
                enum: [books, garden, kitchen, music, sports, travel]
              score: {type: number, minimum: 0, maximum: 1}

    InferRequest:
      type: object
      additionalProperties: false
      required: [inputs]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        inputs:
          type: array
          minItems: 1
          maxItems: 1
          items:
            type: object
            additionalProperties: false
            required: [name, datatype, shape, data]
            properties:
              name: {type: string, const: pixels}
              datatype: {type: string, const: FP32}
              shape:
                type: array
                minItems: 2
                maxItems: 2
                prefixItems:
                  - {type: integer, minimum: 1, maximum: 64}
                  - {type: integer, const: 64}
              data:
                description: The images, one after another. Its length is the product of `shape`.
                type: array
                minItems: 64
                maxItems: 4096
                items: {type: number, minimum: 0, maximum: 16}

    InferResponse:
      type: object
      required: [model_name, model_version, outputs]
      properties:
        model_name: {type: string}
        model_version: {type: string}
        id: {$ref: "#/components/schemas/Id"}
        outputs:
          type: array
          items:
            $ref: "#/components/schemas/Tensor"
            required: [data]
            properties:
              data: {type: array, items: {type: number}}

    ModelMetadata:
      type: object
      required: [name, versions, platform, inputs, outputs]
      properties:
        name: {type: string}
        versions: {type: array, items: {type: string}}
        platform: {type: string}
        inputs: {type: array, items: {$ref: "#/components/schemas/Tensor"}}
        outputs: {type: array, items: {$ref: "#/components/schemas/Tensor"}}

    Tensor:
      type: object
      required: [name, datatype, shape]
      properties:
        name: {type: string}
        datatype: {type: string}
        shape: {type: array, items: {type: integer}}

    ModelList:
      type: object
      required: [object, data]
      properties:
        object: {type: string, const: list}
        data:
          type: array
          items:
            type: object
            required: [id, versions]
            properties:
              id: {type: string}
              versions: {type: array, items: {type: string}}

    Health:
      type: object
      required: [status, providers, requests, model_runs]
      properties:
        status: {type: string, const: ok}
        providers:
          description: The ONNX Runtime providers that the models' nodes were given to.
          type: array
          items: {type: string}
        requests: {type: integer, description: Requests that have reached a model.}
        model_runs: {type: integer, description: The batches that they were run in.}

    DigitsVersion:
      type: string
      enum: [v1.0.0, v2.0.0]
      default: v2.0.0

    Id:
      description: The caller's own name for a record. It comes back unchanged.
      type: string
      minLength: 1
      maxLength: 64

    Pixels:
      description: An image of 8 by 8, row by row, from 0 (paper) to 16 (ink).
      type: array
      minItems: 64
      maxItems: 64
      items: {type: number, minimum: 0, maximum: 16}
      examples:
        - [ 0,  0,  0, 12, 13,  5,  0,  0,
            0,  0,  0, 11, 16,  9,  0,  0,
            0,  0,  3, 15, 16,  6,  0,  0,
            0,  7, 15, 16, 16,  2,  0,  0,
            0,  0,  1, 16, 16,  3,  0,  0,
            0,  0,  1, 16, 16,  6,  0,  0,
            0,  0,  1, 16, 16,  6,  0,  0,
            0,  0,  0, 11, 16, 10,  0,  0]

    Temperature:
      description: Below 1 sharpens the scores, and above 1 flattens them.
      type: number
      minimum: 0.1
      maximum: 10
      default: 1

    Label:
      type: string
      enum: [zero, one, two, three, four, five, six, seven, eight, nine]

    Probabilities:
      type: array
      minItems: 10
      maxItems: 10
      prefixItems:
        - {title: zero, type: number}
        - {title: one, type: number}
        - {title: two, type: number}
        - {title: three, type: number}
        - {title: four, type: number}
        - {title: five, type: number}
        - {title: six, type: number}
        - {title: seven, type: number}
        - {title: eight, type: number}
        - {title: nine, type: number}

    Error:
      type: object
      required: [code, error]
      properties:
        code:
          type: string
          enum: [malformed, too_large, not_json, invalid, overloaded, model_failed]
        error: {type: string}

    ValidationFailure:
      $ref: "#/components/schemas/Error"
      required: [detail]
      properties:
        detail:
          type: array
          minItems: 1
          maxItems: 20
          items:
            type: object
            required: [type, loc, msg]
            properties:
              type: {type: string, description: The kind of constraint.}
              loc: {type: array, items: {type: [string, integer]}, description: The field.}
              msg: {type: string}
              input: {description: "The value, if it is a scalar of up to 100 characters."}
              ctx: {type: object, description: "The limit, and a list's length."}

  responses:
    Malformed:
      description: The body is not JSON, holds NaN or infinity, or is nested more than 32 deep.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooLarge:
      description: The body is over 1 MiB.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotJson:
      description: The content type is not application/json.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Invalid:
      description: The body breaks this contract. Sending it again cannot help.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ValidationFailure"}
    Overloaded:
      description: The model's queue is full.
      headers:
        Retry-After:
          required: true
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    ModelFailed:
      description: The model or its device failed on a valid request.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
