import type { NotifySetting } from '../../config/edition2/notify.js';
import type { Message } from './text.js';
import { linesOf, titleOf } from './text.js';

/** Slack's limit for a section's text. */
const SLACK_CHARACTERS = 3000;
/** Discord's limit for `content`. */
const DISCORD_CHARACTERS = 2000;
const SUPPRESS_EMBEDS = 1 << 2;
/** Teams takes about 28 KB, which includes what it wraps a card in. */
const TEAMS_BYTES = 18_000;

/** An incoming webhook. Slack looks for links and mentions in `mrkdwn`, and not in `plain_text`. */
function slack(message: Message): object {
  const escaped = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const section = (text: string): object => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } });
  const title = escaped(titleOf(message));
  const lines = linesOf(message, SLACK_CHARACTERS, (line) => escaped(line).length + 1);
  return {
    text: title,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [section(title), section(escaped(lines.join('\n')))],
  };
}

/** A webhook of Workflows. A `TextRun` has no Markdown, unlike a `TextBlock`, and a mention would take an entity. */
function teams(message: Message): object {
  const paragraph = (text: string, style: object = {}): object => ({
    type: 'RichTextBlock',
    spacing: 'Small',
    inlines: [{ type: 'TextRun', text, ...style }],
  });
  const lines = linesOf(message, TEAMS_BYTES, (line) => Buffer.byteLength(JSON.stringify(paragraph(line))) + 1);
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body: [paragraph(titleOf(message), { weight: 'Bolder' }), ...lines.map((line) => paragraph(line))],
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** Nothing in a code block is Markdown or a link, and only a backtick could end it. */
function discord(message: Message): object {
  const title = titleOf(message).replace(/[\\*_~`|[\]]/g, '\\$&');
  const framed = (text: string): string => `**${title}**\n\`\`\`\n${text.replaceAll('`', "'")}\n\`\`\``;
  const lines = linesOf(message, DISCORD_CHARACTERS - framed('').length, (line) => line.length + 1);
  return { content: framed(lines.join('\n')), allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS };
}

export const FORMATS: Readonly<Record<NotifySetting['format'], (message: Message) => object>> = {
  slack,
  teams,
  discord,
  json: (message) => message,
};
