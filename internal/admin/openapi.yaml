openapi: 3.0.3
info:
  title: phishguard
  version: "1"
  description: |
    The admin API of one gateway. Reading takes the token in `read-only.token` or
    `admin.token`, both in the state folder. Changing takes the one in `admin.token`.
    Later releases may add fields to answers.
servers:
  - url: /api/v1
security:
  - token: []
paths:
  /session:
    post:
      operationId: logIn
      summary: Log a browser in. Later calls need both the cookie and the X-CSRF-Token header. Wrong tries are throttled with 429.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [secret]
              properties:
                secret: {type: string, description: A token or admin.password.}
      responses:
        "200":
          description: The value for X-CSRF-Token.
          content: {application/json: {schema: {type: object, required: [csrf], properties: {csrf: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: logOut
      summary: End the caller's session.
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: describe
      summary: This file.
      responses:
        "200": {description: The description., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /status:
    get:
      operationId: status
      summary: How the gateway stands.
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /activity:
    get:
      operationId: activity
      summary: Counts over time, for the last day by 20 minutes or the last hour by minute.
      parameters:
        - {name: span, in: query, schema: {type: string, enum: [day, hour], default: day}}
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Period"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /lists:
    get:
      operationId: lists
      summary: The size, age and health of each list.
      responses:
        "200": {description: In the config's order., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/List"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /upstreams:
    get:
      operationId: upstreams
      summary: The health of each DNS upstream.
      responses:
        "200": {description: The upstreams., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Upstream"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /devices:
    get:
      operationId: devices
      summary: The devices served since the start, with their counts.
      responses:
        "200": {description: Those with the most threats first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Device"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /fleet:
    get:
      operationId: fleet
      summary: The other gateways and their latest threats.
      responses:
        "200": {description: By name., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Gateway"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /log:
    get:
      operationId: log
      summary: Search or export the log. To follow it, call again with `after` set to the latest id.
      parameters:
        - {name: q, in: query, description: "Words that must each occur in the host, URL, client, MAC, device, policy or reason.", schema: {type: string}}
        - {name: action, in: query, schema: {type: string, enum: [allow, warn, block, continue]}}
        - {name: threat, in: query, schema: {type: boolean}}
        - {name: client, in: query, description: "A whole address, MAC or device name.", schema: {type: string}}
        - {name: since, in: query, description: "An RFC 3339 time, or an age such as 2h.", schema: {type: string}}
        - {name: after, in: query, description: Only greater ids., schema: {type: integer, format: int64}}
        - {name: before, in: query, description: Only smaller ids., schema: {type: integer, format: int64}}
        - {name: limit, in: query, description: "For json, 1 to 1000, and 100 if left out. The other formats have no limit unless given one.", schema: {type: integer}}
        - {name: format, in: query, schema: {type: string, enum: [json, jsonl, csv], default: json}}
      responses:
        "200":
          description: The latest first.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Entry"}}}
            application/jsonl: {}
            text/csv: {}
        default: {$ref: "#/components/responses/Error"}
  /why:
    get:
      operationId: why
      summary: The verdict that a name or URL gets now, with its grounds. Nothing is resolved or fetched.
      parameters:
        - {$ref: "#/components/parameters/Target"}
        - {name: client, in: query, description: "A device's address, MAC or name. If left out, the default policy applies.", schema: {type: string}}
      responses:
        "200": {description: The verdict., content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/Error"}
  /visits:
    get:
      operationId: visits
      summary: The remembered visits to a host and its subdomains.
      parameters:
        - {$ref: "#/components/parameters/Target"}
      responses:
        "200": {description: "Up to 500, the latest first.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Visit"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /preview:
    get:
      operationId: preview
      summary: What another warn_at would do to the unknown hosts that a policy's devices reached lately.
      parameters:
        - {name: warn_at, in: query, required: true, description: As in the config., schema: {type: string}}
        - {name: policy, in: query, schema: {type: string, default: default}}
      responses:
        "200": {description: The difference., content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /overrides:
    get:
      operationId: listOverrides
      summary: The allows, blocks and pauses in force.
      parameters:
        - {name: target, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string, enum: [allow, block, pause]}}
        - {name: device, in: query, schema: {type: string}}
        - {name: policy, in: query, schema: {type: string}}
      responses:
        "200": {description: The latest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Override"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: setOverride
      summary: Allow, block or pause. Of the overrides with one target and scope the latest decides, and a lasting one ends the others. A locked block gives 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action]
              additionalProperties: false
              properties:
                action: {type: string, enum: [allow, block, pause]}
                target: {type: string, description: "A name, address, range or URL. A pause has none."}
                device: {type: string, description: "Only for the device with this address, MAC or name."}
                policy: {type: string, description: Only for this policy's clients.}
                for: {type: string, description: "A length of time such as 1h. If left out, for good."}
                note: {type: string}
      responses:
        "200": {description: It is on disk and in force., content: {application/json: {schema: {$ref: "#/components/schemas/Override"}}}}
        default: {$ref: "#/components/responses/Error"}
  /overrides/{id}:
    delete:
      operationId: removeOverride
      summary: End an override or a pause.
      parameters:
        - {$ref: "#/components/parameters/ID"}
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Error"}
  /overrides/export:
    get:
      operationId: exportOverrides
      summary: The lasting overrides as config.
      responses:
        "200": {description: A config file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /incidents:
    get:
      operationId: incidents
      summary: The hosts that a feed listed after devices had reached them.
      responses:
        "200": {description: The latest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Incident"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /incidents/{id}:
    delete:
      operationId: dismissIncident
      summary: Close an incident.
      parameters:
        - {$ref: "#/components/parameters/ID"}
      responses:
        "204": {description: It is closed.}
        default: {$ref: "#/components/responses/Error"}
  /reports:
    get:
      operationId: reports
      summary: The false-alarm reports that users sent.
      responses:
        "200": {description: The latest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Report"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /reports/{id}:
    delete:
      operationId: dismissReport
      summary: Close a report.
      parameters:
        - {$ref: "#/components/parameters/ID"}
      responses:
        "204": {description: It is closed.}
        default: {$ref: "#/components/responses/Error"}
  /audit:
    get:
      operationId: audit
      summary: What admins changed.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200": {description: The latest first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Change"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /alerts/test:
    post:
      operationId: testAlerts
      summary: Send each webhook a test alert. One that fails gives 502.
      responses:
        "200":
          description: How many webhooks took it.
          content: {application/json: {schema: {type: object, required: [sent], properties: {sent: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    Target: {name: target, in: query, required: true, description: "A name, an address or a URL.", schema: {type: string}}
  responses:
    Error:
      description: 400 for a bad request, 401 without credentials, 403 for a read-only token or a foreign Host, and 404 for an unknown id.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Time: {type: string, format: date-time}
    Mode: {type: string, enum: [enforce, monitor, paused], description: A verdict is carried out only under enforce.}
    Counts:
      type: object
      required: [requests, stopped, threats]
      properties:
        requests: {type: integer}
        stopped: {type: integer, description: "Warnings and blocks that were no threat."}
        threats: {type: integer}
    Period:
      type: object
      required: [start, requests, stopped, threats]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        requests: {type: integer}
        stopped: {type: integer}
        threats: {type: integer}
    Status:
      type: object
      required: [name, version, started, role, config_hash, rules_hash, model_trained, totals, lists, list_entries, overrides, incidents, reports, webhooks, fleet, pauses, policies, problems]
      properties:
        name: {type: string}
        version: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        role: {type: string, enum: [admin, read-only]}
        config_hash: {type: string}
        rules_hash: {type: string, description: "Of the lists, policies and networks alone."}
        model_trained: {$ref: "#/components/schemas/Time"}
        totals: {$ref: "#/components/schemas/Counts"}
        lists: {type: integer}
        list_entries: {type: integer}
        overrides: {type: integer}
        incidents: {type: integer}
        reports: {type: integer}
        webhooks: {type: integer}
        fleet: {type: string, enum: ["off", connected, disconnected]}
        pauses: {type: array, items: {$ref: "#/components/schemas/Override"}}
        policies: {type: array, items: {$ref: "#/components/schemas/Policy"}}
        problems: {type: array, items: {type: string}}
    Policy:
      type: object
      required: [name, mode, warn_at, block_at, look_back_seconds]
      properties:
        name: {type: string}
        mode: {type: string, enum: [enforce, monitor]}
        warn_at: {type: number, description: "0 stands for off."}
        block_at: {type: number}
        look_back_seconds: {type: number}
    List:
      type: object
      required: [name, action, feed, entries, skipped, set_aside]
      properties:
        name: {type: string}
        category: {type: string}
        action: {type: string, enum: [block, warn]}
        feed: {type: boolean}
        entries: {type: integer}
        skipped: {type: integer}
        set_aside: {type: integer}
        skipped_causes: {type: string}
        updated: {$ref: "#/components/schemas/Time"}
        problem: {type: string}
    Upstream:
      type: object
      required: [name, healthy, latency_seconds]
      properties:
        name: {type: string}
        healthy: {type: boolean}
        latency_seconds: {type: number}
        problem: {type: string}
    Device:
      type: object
      required: [addresses, policy, last_seen, requests, stopped, threats]
      properties:
        name: {type: string}
        mac: {type: string}
        addresses: {type: array, items: {type: string}, description: "The one used last comes first."}
        policy: {type: string}
        last_seen: {$ref: "#/components/schemas/Time"}
        requests: {type: integer}
        stopped: {type: integer}
        threats: {type: integer}
    Gateway:
      type: object
      required: [name, rules, seen, threats]
      properties:
        name: {type: string}
        rules: {type: string, description: "Its rules_hash."}
        seen: {$ref: "#/components/schemas/Time"}
        threats: {type: array, items: {$ref: "#/components/schemas/Entry"}}
    Entry:
      type: object
      required: [id, time, action, source, client, host, policy, mode, threat, score]
      properties:
        id: {type: integer, format: int64, description: "Grows from each entry to the next."}
        time: {$ref: "#/components/schemas/Time"}
        action: {type: string, enum: [allow, warn, block, continue]}
        source: {type: string, enum: [dns, proxy, firewall, pages]}
        client: {type: string}
        mac: {type: string}
        device: {type: string}
        host: {type: string}
        url: {type: string}
        policy: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        threat: {type: boolean}
        score: {type: number}
        kind: {type: string}
        reason: {type: string}
    Reason:
      type: object
      required: [kind, text]
      properties:
        kind: {type: string, enum: [rule, list, grant, lookalike, model, page, host]}
        text: {type: string}
        imitates: {type: string}
    Why:
      type: object
      required: [host, action, mode, threat, score, policy, warn_at, block_at, decided_by, locked, reasons]
      properties:
        host: {type: string}
        url: {type: string}
        action: {type: string, enum: [allow, warn, block]}
        mode: {$ref: "#/components/schemas/Mode"}
        threat: {type: boolean}
        score: {type: number}
        policy: {type: string}
        warn_at: {type: number}
        block_at: {type: number}
        decided_by: {type: string, enum: [none, override, rule, list, classifier, grant]}
        rule: {type: string}
        locked: {type: boolean}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
        override: {$ref: "#/components/schemas/Override"}
    Visit:
      type: object
      required: [host, client, policy, first, last, connected, warned, continued]
      properties:
        host: {type: string}
        client: {type: string}
        mac: {type: string}
        device: {type: string}
        policy: {type: string}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        connected: {type: boolean, description: "False where only a look-up was seen."}
        warned: {type: boolean}
        continued: {type: boolean}
    Preview:
      type: object
      required: [hosts, warned_now, warned_then, changes]
      properties:
        hosts: {type: integer}
        since: {$ref: "#/components/schemas/Time"}
        warned_now: {type: integer}
        warned_then: {type: integer}
        changes: {type: array, items: {$ref: "#/components/schemas/PreviewChange"}, description: "Up to 100, the highest score first."}
    PreviewChange:
      type: object
      required: [host, score, action]
      properties:
        host: {type: string}
        score: {type: number}
        action: {type: string, enum: [allow, warn]}
    Override:
      type: object
      required: [id, action, by, changed]
      properties:
        id: {type: string}
        action: {type: string, enum: [allow, block, pause]}
        target: {type: string}
        device: {type: string}
        policy: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        note: {type: string}
        by: {type: string}
        changed: {$ref: "#/components/schemas/Time"}
    Incident:
      type: object
      required: [id, time, host, list, page, visits]
      properties:
        id: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        host: {type: string}
        list: {type: string}
        page: {type: boolean, description: "The list names a page on the host, not all of it."}
        visits: {type: array, items: {$ref: "#/components/schemas/Visit"}}
    Report:
      type: object
      required: [id, time, host, action, reason, policy, client]
      properties:
        id: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        host: {type: string}
        url: {type: string}
        action: {type: string, enum: [warn, block]}
        reason: {type: string}
        policy: {type: string}
        client: {type: string}
        mac: {type: string}
        device: {type: string}
        comment: {type: string}
    Change:
      type: object
      required: [time, by, what]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        by: {type: string}
        what: {type: string}
