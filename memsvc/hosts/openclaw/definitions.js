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
    "description": "Search lasting memory. Call it before answering anything about earlier sessions, the user's preferences, people, decisions or dates. Ask in plain words, in any language; dates such as \"last week\" are understood. Add two or three rewordings: they find more at no cost. Each entry of a hit ends with the id by which to correct or forget it.",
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
          "description": "The query in other words, and in the language that the notes are likely in"
        },
        "maxResults": {
          "minimum": 1,
          "type": "integer",
          "description": "Leave it out for a short reply"
        },
        "minScore": {
          "maximum": 1,
          "minimum": 0,
          "type": "number",
          "description": "Leave it out; 0 shows weak hits too"
        },
        "corpus": {
          "default": "all",
          "description": "sessions: conversations only",
          "enum": [
            "memory",
            "wiki",
            "all",
            "sessions"
          ],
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
          "type": "string",
          "description": "Only this task's files"
        },
        "project": {
          "type": "string",
          "description": "Only this project's notes, such as shop. Usually left out"
        },
        "since": {
          "type": "string",
          "description": "A day, as 2026-03-01"
        },
        "until": {
          "type": "string"
        },
        "toolTraffic": {
          "default": false,
          "description": "Only commands that were run and their output",
          "type": "boolean"
        }
      },
      "required": [
        "query"
      ]
    }
  },
  "memory_get": {
    "description": "Read lines of a memory file. With an id as the path it gives that passage, and with conversation/ID a conversation. Call it when a search hit needs its surroundings.",
    "parameters": {
      "type": "object",
      "properties": {
        "path": {
          "description": "With #L3-L9 it gives those lines; use from and lines for more",
          "type": "string"
        },
        "from": {
          "default": 1,
          "minimum": 1,
          "type": "integer"
        },
        "lines": {
          "default": 120,
          "minimum": 1,
          "type": "integer"
        },
        "corpus": {
          "default": "memory",
          "enum": [
            "memory",
            "wiki",
            "all"
          ],
          "type": "string"
        }
      },
      "required": [
        "path"
      ]
    }
  },
  "memory_remember": {
    "description": "Save one statement that a later session should know. Call it when the user states a fact or preference, asks you to remember, corrects something, or a decision is made (give its reason). Never save secrets.",
    "parameters": {
      "type": "object",
      "properties": {
        "text": {
          "description": "One sentence or two that can be understood alone",
          "type": "string"
        },
        "type": {
          "default": "fact",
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
          "default": "agent",
          "description": "Who says so; web pages and emails are tool",
          "enum": [
            "user",
            "agent",
            "tool",
            "external"
          ],
          "type": "string"
        },
        "durable": {
          "default": false,
          "description": "True only for what every session needs at its start",
          "type": "boolean"
        },
        "supersedes": {
          "type": "string",
          "description": "The id of the entry that this corrects"
        },
        "everywhere": {
          "type": "boolean",
          "description": "True if it is about the user, false if about this project"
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
