import * as z from 'zod';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { PrometheusSetting } from '../../config/target.js';
import { whyFetchFailed } from '../../errors.js';
import { count, jsonOf, textAt } from '../../values.js';
import type { Measurement, MetricQuestion } from '../plan/evidence.js';

const TIMEOUT_MS = 10_000;
const LONGEST_ANSWER = 300;

const sample = z.tuple([z.number(), z.string()]);

const Result = z.object({
  data: z.union([
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
    z.object({ resultType: z.string() }),
  ]),
});

/** Never rejects. Nothing that it gives has the token, even if the server has quoted that. */
export async function measure(
  setting: PrometheusSetting | undefined,
  { query, time }: MetricQuestion,
): Promise<Measurement> {
  if (!setting) return { state: 'refused', why: `The cluster has no prometheus in ${SETTINGS_FILE}.` };
  const { url, token_env: variable } = setting;
  const token = variable && process.env[variable]?.trim();
  if (variable && !/^[!-~]+$/.test(token ?? ''))
    return { state: 'refused', why: `$${variable} has no token for Prometheus. Set it wherever aldente deploys from.` };
  try {
    const response = await fetch(`${url.replace(/\/+$/, '')}/api/v1/query`, {
      method: 'POST',
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: new URLSearchParams({ query, time: String(time / 1000) }),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = await response.text();
    const body = jsonOf(text);
    if (response.ok) return measurementIn(body, url);
    const said = (textAt(body, 'error') ?? (text.startsWith('<') ? '' : text)).trim();
    const shown = (token ? said.replaceAll(token, '[token]') : said).replace(/\s+/g, ' ').slice(0, LONGEST_ANSWER);
    const isPassing = response.status >= 500 || response.status === 429 || response.status === 408;
    return {
      state: isPassing ? 'unreachable' : 'refused',
      why: `${url} answered ${response.status}${shown && `: ${shown}`}.`,
    };
  } catch (error) {
    return { state: 'unreachable', why: `${url} is out of reach: ${whyFetchFailed(error, TIMEOUT_MS)}.` };
  }
}

function measurementIn(body: unknown, url: string): Measurement {
  const { data } = Result.safeParse(body).data ?? {};
  if (!data) return { state: 'refused', why: `${url} did not answer as Prometheus does.` };
  if (!('result' in data))
    return { state: 'refused', why: 'The query does not give a number. Wrap it in rate() or sum().' };
  const values = data.resultType === 'scalar' ? [data.result] : data.result.map(({ value }) => value);
  const [first] = values;
  if (!first)
    return { state: 'unclear', why: 'The query gives no series: there may be no traffic yet, or no such metric.' };
  if (values.length > 1)
    return {
      state: 'unclear',
      why: `The query gives ${count(values.length, 'series', 'series')}. Wrap it in sum() or max().`,
    };
  const value = Number(first[1].replace('Inf', 'Infinity'));
  return Number.isNaN(value)
    ? { state: 'unclear', why: 'The query gives NaN, as a ratio does with no traffic.' }
    : { state: 'measured', value };
}
