import type { VNode } from 'preact';
import type { CheckReport, TrialReport } from '../../../results.js';
import { Icon } from '../parts/icon.js';
import { stageOf } from '../parts/remarks.js';
import { Status, type Tone } from '../parts/status.js';
import { TrialFacts } from '../parts/trial-facts.js';
import { figure, plural } from '../words.js';
import { Plot } from './plot.js';

const VERDICTS: Readonly<Record<CheckReport['verdict'], readonly [Tone, string]>> = {
  pass: ['fine', 'Passes'],
  fail: ['problem', 'Fails'],
  'old-fails': ['held', 'The old version fails too'],
  unknown: ['idle', 'No verdict'],
  refused: ['problem', 'Refused'],
};

export function Trial({ of: trial }: { readonly of: TrialReport }): VNode {
  const { stage, steps = [], step = 1, afterDeploy, checks } = trial;
  const hasWatch = checks.length > 0 || afterDeploy !== undefined || stage === 'checks';
  const names = [...steps.map(stepName), 'Rollout', ...(hasWatch ? ['Last checks'] : [])];
  const current = { canary: step - 1, rollout: steps.length, checks: steps.length + 1 }[stage];
  return (
    <div class="trial">
      <p>
        <strong>{stageOf(trial)}</strong>
        <span class="quiet">
          <TrialFacts of={trial} />
        </span>
      </p>
      <ol class="steps">
        {names.map((name, index) => (
          <li
            key={`${index} ${name}`}
            class={index < current ? 'fine' : index === current ? 'rolling' : 'idle'}
            aria-current={index === current && 'step'}
          >
            {index <= current && <Icon name={index < current ? 'fine' : 'rolling'} />}
            {name}
            {index < current && <span class="unseen"> passed</span>}
          </li>
        ))}
      </ol>
      <Checks of={checks} />
    </div>
  );
}

function stepName(step: number | string): string {
  if (typeof step === 'number') return plural(step, 'pod');
  return step === 'manual' ? 'Approval' : step;
}

export function Checks({ of: checks }: { readonly of: readonly CheckReport[] }): VNode {
  return (
    <div class="checks">
      {checks.map((check) => {
        const [tone, verdict] = VERDICTS[check.verdict];
        const bounds = [
          check.min !== undefined && `min ${figure(check.min)}`,
          check.max !== undefined && `max ${figure(check.max)}`,
        ]
          .filter(Boolean)
          .join(', ');
        return (
          <div key={check.name} class="check">
            <p class="spread">
              <strong>{check.name}</strong>
              <Status tone={tone}>{verdict}</Status>
            </p>
            <p>
              <span class="value">{check.value === undefined ? '–' : figure(check.value)}</span>{' '}
              <span class="quiet">{bounds}</span>
            </p>
            <Plot of={check} bounds={bounds} />
            {check.reason && <p class="quiet lines">{check.reason}</p>}
            <details>
              <summary>Query</summary>
              <code class="lines">{check.query}</code>
            </details>
          </div>
        );
      })}
    </div>
  );
}
