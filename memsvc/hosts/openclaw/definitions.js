// Generated from ../tools.py by scripts/write_plugin_tools.py. Do not edit.

export const MAX_HITS = 200;
export const SEARCH_TOKENS = 4000;
export const HABITUAL_MIN_SCORE = 0.5;
export const GET_CHARS = 12000;
export const CONVERSATION = "conversation/";
export const SHORT_ID = "^[\\da-f]{8}(?:-[\\da-f]{4}(?=-7)|(?=-[\\da-f]{4}-))";
export const CITED = "#L(\\d{1,7})(?:-L?(\\d{1,7}))?$";
export const DEFINITIONS = {
  "memory_search": {
    "description": "Search memory. Call it before answering about earlier sessions, preferences, people, decisions or dates. Use plain words, in any language; \"last week\" is understood. Always add rewordings.",
    "parameters": {
      "type": "object",
      "properties": {
        "query": {
          "type": "string"
        },
        "rewordings": {
          "items": {
            "type": "string"
          },
          "maxItems": 4,
          "type": "array",
          "description": "2 or 3, in other words and the notes' likely language"
        },
        "maxResults": {
          "type": "integer",
          "description": "Usually omit"
        },
        "minScore": {
          "maximum": 1,
          "type": "number",
          "description": "Omit; 0 adds weak hits"
        },
        "corpus": {
          "description": "\"sessions\": conversations only",
          "type": "string"
        },
        "types": {
          "items": {
            "enum": [
              "preference",
              "fact",
              "decision",
              "finding",
              "learning",
              "task",
              "log"
            ],
            "type": "string"
          },
          "type": "array"
        },
        "task": {
          "type": "string"
        },
        "project": {
          "type": "string",
          "description": "Usually omit"
        },
        "since": {
          "type": "string",
          "description": "YYYY-MM-DD"
        },
        "until": {
          "type": "string"
        },
        "toolTraffic": {
          "description": "Only commands and their output",
          "type": "boolean"
        }
      },
      "required": [
        "query"
      ]
    }
  },
  "memory_get": {
    "description": "Read a file (PATH#L3-L9), an id or conversation/ID. Call it for a hit's surroundings.",
    "parameters": {
      "type": "object",
      "properties": {
        "path": {
          "type": "string"
        },
        "from": {
          "type": "integer"
        },
        "lines": {
          "type": "integer"
        }
      },
      "required": [
        "path"
      ]
    }
  },
  "memory_remember": {
    "description": "Save a statement for later sessions. Call it when the user states a fact or preference, asks you to remember or corrects something, or for a decision, with its reason. No secrets.",
    "parameters": {
      "type": "object",
      "properties": {
        "text": {
          "description": "Brief, and clear on its own",
          "type": "string"
        },
        "type": {
          "enum": [
            "preference",
            "fact",
            "decision",
            "finding",
            "learning",
            "task"
          ],
          "type": "string"
        },
        "source": {
          "description": "Who says so; web and email are tool",
          "enum": [
            "user",
            "agent",
            "tool",
            "external"
          ],
          "type": "string"
        },
        "durable": {
          "description": "Only if every session needs it",
          "type": "boolean"
        },
        "supersedes": {
          "type": "string",
          "description": "Id that it corrects"
        },
        "everywhere": {
          "type": "boolean",
          "description": "About the user, not this project"
        },
        "keys": {
          "items": {
            "type": "string"
          },
          "type": "array",
          "description": "Up to 3 questions that it answers, in other words"
        }
      },
      "required": [
        "text"
      ]
    }
  }
};
