openapi: 3.1.0
info:
  title: Atlas inference service
  version: 1.4.0
paths:
  /v1/chat/completions:
    post:
      operationId: createChatCompletion
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ChatRequest'}
      responses:
        '200':
          description: The completion.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ChatResponse'}
        '422': {$ref: '#/components/responses/Rejected'}
  /v1/embeddings:
    post:
      operationId: createEmbedding
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/EmbeddingRequest'}
      responses:
        '200':
          description: One vector for each input.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/EmbeddingResponse'}
        '422': {$ref: '#/components/responses/Rejected'}
  /v1/models/{model_name}/predict:
    post:
      operationId: predict
      parameters:
        - {name: model_name, in: path, required: true, schema: {type: string}}
        - {name: trace, in: query, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PredictRequest'}
      responses:
        '200':
          description: One prediction for each row.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PredictResponse'}
        '422': {$ref: '#/components/responses/Rejected'}
components:
  responses:
    Rejected:
      description: The request was not valid.
      content:
        application/json:
          schema:
            type: object
            required: [detail]
            properties:
              detail:
                type: array
                items:
                  type: object
                  required: [type, loc, msg]
                  properties:
                    type: {type: string}
                    loc: {type: array, items: {type: [string, integer]}}
                    msg: {type: string}
  schemas:
    ChatRequest:
      type: object
      additionalProperties: false
      required: [model, messages, max_tokens]
      properties:
        model:
          type: string
          enum: [atlas-1, atlas-2, atlas-2-mini]  # keep in step with the registry
        messages:
          type: array
          minItems: 1
          maxItems: 64
          items:
            oneOf:
              - $ref: '#/components/schemas/SystemMessage'
              - $ref: '#/components/schemas/UserMessage'
              - $ref: '#/components/schemas/AssistantMessage'
              - $ref: '#/components/schemas/ToolMessage'
        max_tokens: {type: integer, minimum: 1, maximum: 4096}
        temperature: {type: number, minimum: 0, maximum: 1}
        seed: {type: integer}
        stream: {type: boolean}
        user: {type: string, pattern: '^u-[0-9]+$'}
    SystemMessage:
      type: object
      required: [role, content]
      properties:
        role: {const: system}
        content: {type: string}
    UserMessage:
      type: object
      required: [role, content]
      properties:
        role: {const: user}
        content:
          oneOf:
            - {type: string, maxLength: 8000}
            - type: array
              minItems: 1
              items:
                oneOf:
                  - $ref: '#/components/schemas/TextPart'
                  - $ref: '#/components/schemas/ImagePart'
    AssistantMessage:
      type: object
      required: [role, content]
      properties:
        role: {const: assistant}
        content: {type: [string, 'null']}
    ToolMessage:
      type: object
      required: [role, content, tool_call_id]
      properties:
        role: {const: tool}
        content: {type: string}
        tool_call_id: {type: string}
    TextPart:
      type: object
      required: [type, text]
      properties:
        type: {const: text}
        text: {type: string}
    ImagePart:
      type: object
      required: [type, image]
      properties:
        type: {const: image}
        image:
          type: object
          required: [file_id]
          properties:
            file_id: {type: string}
            detail: {type: string, enum: [auto, low, high]}
    ChatResponse:
      type: object
      required: [id, choices, usage]
      properties:
        id: {type: string}
        choices:
          type: array
          items:
            type: object
            required: [index, message, finish_reason]
            properties:
              index: {type: integer, minimum: 0}
              message: {$ref: '#/components/schemas/AssistantMessage'}
              finish_reason: {type: string, enum: [stop, length, tool_calls]}
        usage:
          type: object
          required: [prompt_tokens, total_tokens]
          properties:
            prompt_tokens: {type: integer, minimum: 0}
            total_tokens: {type: integer, minimum: 0}
    EmbeddingRequest:
      type: object
      required: [model, input]
      properties:
        model: {type: string, enum: [embed-small, embed-large]}
        input:
          oneOf:
            - {type: string}
            - {type: array, minItems: 1, maxItems: 16, items: {type: string}}
        pooling: {type: string, enum: [mean, cls]}
    EmbeddingResponse:
      type: object
      required: [data]
      properties:
        data:
          type: array
          items:
            type: object
            required: [index, embedding]
            properties:
              index: {type: integer, minimum: 0}
              embedding: {type: array, minItems: 16, maxItems: 16, items: {type: number}}
    PredictRequest:
      type: object
      required: [model_version, rows]
      properties:
        model_version: {type: string, enum: [v2.0.0, v2.1.0]}
        rows:
          type: array
          minItems: 1
          items:
            type: object
            required: [amount, channel, features]
            properties:
              amount: {type: number, minimum: 0}
              channel: {type: string, enum: [web, app, store]}
              features: {type: array, minItems: 8, maxItems: 8, items: {type: number}}
    PredictResponse:
      type: object
      required: [predictions]
      properties:
        predictions:
          type: array
          items:
            type: object
            required: [label, score]
            properties:
              label: {type: string, enum: [approve, review, decline]}
              score: {type: number, minimum: 0, maximum: 1}
