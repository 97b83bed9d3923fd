import type { VNode } from 'preact';
import type { CheckReport } from '../../../results.js';
import { figure } from '../words.js';
import { layOut, type Point } from './plot-layout.js';

/** A check's values in this step. What lies beyond a bound is shaded. */
export function Plot({ of: check, bounds }: { readonly of: CheckReport; readonly bounds: string }): VNode {
  const { runs, minY, maxY } = layOut(check);
  const points = runs.flat();
  const values = (check.values ?? [check.value]).flatMap((value) => (typeof value === 'number' ? [figure(value)] : []));
  // The plot is stretched, so a dot is a line of no length with round ends.
  const dots = (of: readonly Point[]): string => of.map(({ x, y }) => `M${x} ${y}h0`).join('');
  return (
    <svg
      class="plot"
      viewBox="0 0 100 100"
      preserveAspectRatio="none"
      role="img"
      aria-label={`${check.name}, ${bounds}: ${values.join(', ') || 'no values yet'}`}
    >
      {maxY !== undefined && (
        <>
          <path class="beyond" d={`M0 0H100V${maxY}H0z`} />
          <path class="bound" d={`M0 ${maxY}H100`} />
        </>
      )}
      {minY !== undefined && (
        <>
          <path class="beyond" d={`M0 100H100V${minY}H0z`} />
          <path class="bound" d={`M0 ${minY}H100`} />
        </>
      )}
      <path class="line" d={runs.map((run) => `M${run.map(({ x, y }) => `${x} ${y}`).join('L')}`).join('')} />
      <path class="dots" d={dots(points)} />
      <path class="dots outside" d={dots(points.filter(({ isOutside }) => isOutside))} />
    </svg>
  );
}
