import { describe, expect, it } from 'vitest';
import { FORMATS } from '../../src/reconcile/notify/formats.js';
import { isWanted, type Notice, noticesOf } from '../../src/reconcile/notify/notice.js';
import { Outbox } from '../../src/reconcile/notify/outbox.js';
import { send } from '../../src/reconcile/notify/webhook.js';
import type { Json } from '../support/api.js';
import { startChat, WEBHOOK_TOKEN } from '../support/chat.js';
import { findings, SETTINGS, webTree } from '../support/edition2-tree.js';

const commit = { sha: '3fa9c1d'.padEnd(40, '0'), time: '2026-03-02T09:30:00.000Z', subject: 'Ship it', author: 'Ada' };
const notice = (more: Partial<Notice> = {}): Notice => ({
  ...{ event: 'healthy', service: 'shop', revision: 2, kind: 'deploy', commit, by: 'ada' },
  versions: [{ instance: 'shop.web', from: 'acme/shop:1.5', to: 'acme/shop:1.6' }],
  ...more,
});
const message = (...events: Notice[]) => ({ cluster: 'prod', tree: 'acme', events });

const CHATS = [
  {
    format: 'slack',
    most: 3000,
    textOf: (body: Json) => body.blocks.map(({ text }) => text.text).join('\n'),
    sizeOf: (body: Json) => body.blocks[1].text.text.length,
  },
  { format: 'discord', most: 2000, textOf: (body: Json) => body.content, sizeOf: (body: Json) => body.content.length },
  {
    format: 'teams',
    most: 20_000,
    textOf: (body: Json) => body.attachments[0].content.body.map(({ inlines }) => inlines[0].text).join('\n'),
    sizeOf: (body: Json) => Buffer.byteLength(JSON.stringify(body)),
  },
] as const;

describe.each(CHATS)('$format', ({ format, most, textOf, sizeOf }) => {
  it('has the service, cluster, versions, commit, who and the cause', () => {
    const text = textOf(FORMATS[format](message(notice({ event: 'failed', cause: 'shop.web: it crashes' }))));
    expect(text).toContain('shop has failed in prod');
    expect(text).toContain(
      'Failed: commit 3fa9c1d "Ship it", by ada\n• shop 1.5 → 1.6 (revision 2)\n  shop.web: it crashes',
    );
  });

  it.each([
    '<!channel>',
    '<@U123>',
    '<#C123>',
    '@everyone',
    '@here',
    '#general',
    '<at>Ada</at>',
    '[pay](https://example.com)',
    '<https://example.com|pay>',
    'https://example.com/a',
    '``` out',
    'a\nHealthy',
    'a\u202eb',
  ])('keeps %j from having any effect', (words) => {
    const body = FORMATS[format](message(notice({ commit: { ...commit, subject: words }, by: words, cause: words })));
    const text = textOf(body).replace(/\n```\n(.*)\n```$/s, '\n$1');
    expect(text).not.toMatch(/<[!@#a-z]|[@#]\w|:\/\/|\]\(|\u202e|^Healthy\b[^:]/m);
    if (format === 'discord') expect(text).not.toContain('`');
    if (format === 'slack') expect(text).not.toMatch(/[<>]/);
  });

  it('breaks up a bare domain in a subject', () => {
    const text = textOf(FORMATS[format](message(notice({ commit: { ...commit, subject: 'See www.example.com' } }))));
    expect([text.includes('example.com'), text.replaceAll('\u200b', '').includes('www.example.com')]).toEqual([
      false,
      true,
    ]);
  });

  it.each(['x', '&', '😀', '@a'])('fits 200 services, with the failure first, if its cause is all %s', (letter) => {
    const healthy = Array.from({ length: 199 }, (_, index) => notice({ service: `service-${index}` }));
    const body = FORMATS[format](message(...healthy, notice({ event: 'failed', cause: letter.repeat(5000) })));
    const text = textOf(body);
    expect(sizeOf(body)).toBeLessThanOrEqual(most);
    expect(text).toMatch(/200 services in prod: 1 failed, 199 healthy.*Failed: .*• shop/s);
    expect(text.match(/•/g).length + Number(/and (\d+) more/.exec(text)?.[1])).toBe(200);
  });
});

it.each([
  [
    'slack',
    {
      text: 'shop is healthy in prod',
      mrkdwn: false,
      blocks: Array(2).fill({ type: 'section', text: { type: 'plain_text' } }),
    },
  ],
  ['discord', { allowed_mentions: { parse: [] }, flags: 4 }],
  [
    'teams',
    {
      type: 'message',
      attachments: [
        {
          contentType: 'application/vnd.microsoft.card.adaptive',
          content: {
            type: 'AdaptiveCard',
            body: Array(3).fill({ type: 'RichTextBlock', inlines: [{ type: 'TextRun' }] }),
          },
        },
      ],
    },
  ],
  ['json', message(notice())],
])('%s has the form that its webhook takes', (format, form) => {
  expect(FORMATS[format](message(notice()))).toMatchObject(form);
});

describe('a rollback', () => {
  const revision = (number: number, more: Json) => ({
    revision: number,
    kind: 'deploy',
    time: 't',
    by: 'ada',
    changes: [],
    instances: {},
    ...more,
  });
  it.each([
    [
      'of a rollout that has just failed',
      'rolled-back',
      false,
      { failed: 1, 'rolled-back': 1, 'failed rolled-back': 1, healthy: 0 },
    ],
    ['of one whose failure was told', 'failed', false, { failed: 0, 'rolled-back': 1 }],
    ['by hand of a healthy revision', 'healthy', true, { failed: 0, 'rolled-back': 1, started: 1 }],
    ['by hand of an open revision', 'rolled-back', true, { failed: 0, 'rolled-back': 1 }],
  ])('%s', (_, outcome, isByHand, expected) => {
    const revisions = [
      revision(2, { outcome }),
      revision(3, { kind: 'rollback', outcome: 'rolling-out', reason: 'why', rollback: { from: 2, to: 1 } }),
    ];
    const history: Json = { service: 'shop', revisions, pins: { web: { isByHand, reason: 'why' } } };
    const notices = revisions.slice(outcome === 'rolled-back' ? 0 : 1).flatMap((each) => noticesOf(each, history));
    const heard = (events: Json) =>
      notices.filter((each) => isWanted(each, { url_env: 'U', format: 'json', events })).length;
    expect(Object.fromEntries(Object.keys(expected).map((events) => [events, heard(events.split(' '))]))).toEqual(
      expected,
    );
  });
});

it.each([
  ['shop*', true],
  ['shop', true],
  ['shop.web', true],
  ['*.web', true],
  ['shop.worker', false],
  ['sho', false],
])('services: [%s] wants a change of shop.web: %s', (selector, expected) => {
  expect(isWanted(notice(), { url_env: 'U', format: 'json', services: [selector] })).toBe(expected);
});

it.each([
  ['a burst', { 0: 'failed', 2: 'failed' }, [[5, 2]]],
  [
    'two changes',
    { 0: 'failed', 10: 'failed' },
    [
      [3, 1],
      [13, 1],
    ],
  ],
  [
    'a stream',
    Object.fromEntries(Array.from({ length: 20 }, (_, n) => [n * 2, 'failed'])),
    [
      [30, 15],
      [41, 5],
    ],
  ],
  ['good news of which more is expected', { 0: 'healthy', 100: 'healthy' }, [[300, 2]]],
  ['bad news after that', { 0: 'healthy', 100: 'failed' }, [[103, 2]]],
  ['the end of the run', { 399: 'healthy' }, [[400, 1]]],
])('an outbox gathers %s', async (_, arrivals: Json, expected) => {
  let second = 0;
  const sleepers: (() => void)[] = [];
  const wake = () => {
    for (const sleeper of sleepers.splice(0)) sleeper();
    return new Promise(setImmediate);
  };
  const clock = {
    now: () => 0,
    elapsed: () => second * 1000,
    sleep: () => new Promise<void>((done) => sleepers.push(done)),
  };
  const sent: number[][] = [];
  const outbox = new Outbox(
    clock,
    ({ event }) => event === 'healthy',
    async ({ length }) => void sent.push([second, length]),
  );
  for (; second < 400; second++) {
    await wake();
    if (arrivals[second]) outbox.add(notice({ event: arrivals[second] }));
  }
  await Promise.all([outbox.close(), wake()]);
  expect(sent).toEqual(expected);
});

describe('sending', () => {
  const sendTo = (URL?: string) => send({ url_env: 'URL', format: 'json' }, message(notice()), { URL });

  it.each([
    [[204], undefined],
    [[429, 200], undefined],
    [[307], 'redirect is not followed'],
    [[404], 'answered 404'],
    [[500], 'answered 500'],
  ])('to a webhook that answers %j', async (statuses, failure) => {
    const left = [...statuses];
    const chat = await startChat((response) =>
      response.writeHead(left.shift() ?? 200, { location: chat.url, 'retry-after': '0.1' }).end(chat.url),
    );
    const said = await sendTo(chat.url);
    expect(said).toEqual(failure && expect.stringContaining(failure));
    expect(String(said)).not.toContain(WEBHOOK_TOKEN);
    expect(chat.messages).toHaveLength(statuses.length);
  });

  it('names only the variable if the URL is missing, malformed or dead', async () => {
    const chat = await startChat();
    chat.close();
    expect(await Promise.all([undefined, WEBHOOK_TOKEN, chat.url].map(sendTo))).toEqual([
      "$URL is not set. Set it to the webhook's URL wherever aldente deploys from.",
      "$URL is not an http or https URL. Set it to the webhook's URL alone.",
      'The webhook in $URL is out of reach: ECONNREFUSED.',
    ]);
  });
});

it.each([
  'URL',
  '[URL]',
  '[{url_env: URL, format: slack}]',
  '[{url_env: U, format: URL}]',
  '[{url_env: U, format: slack, events: [URL]}]',
  '[{url_env: U, format: slack, events: URL}]',
  '[{url_env: U, format: slack, events: []}]',
  '[{url_env: U, format: slack, url: URL}]',
  '[{url_env: U, format: slack, URL}]',
  '[{url_env: U}]',
])('refuses notify: %s, and does not repeat it', async (setting) => {
  const line = `notify: ${setting.replace('URL', '"https://chat.example/hunter2"')}`;
  for (const settings of [`${SETTINGS}${line}`, `edition: 2\ntree: acme\nclusters: {test: {\n  ${line}}}`]) {
    const found = await findings(webTree('', { 'aldente.yaml': settings }));
    expect(found).toEqual([expect.stringMatching(/^error aldente.yaml:4 .*notify/)]);
    expect(found[0]).not.toContain('hunter2');
  }
});
