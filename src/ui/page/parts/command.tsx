import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Icon } from './icon.js';

/** The page only reads. Where someone would act, it has the command. */
export function Command({ label, command }: { readonly label: string; readonly command: string }): VNode {
  const [result, setResult] = useState<'Copied' | 'Selected'>();
  const code = useRef<HTMLElement>(null);
  useEffect(() => {
    const timer = result && setTimeout(() => setResult(undefined), 2000);
    return () => clearTimeout(timer);
  }, [result]);

  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(command);
      setResult('Copied');
    } catch {
      // Over plain HTTP, only loopback has a clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setResult('Selected');
    }
  };
  return (
    <div class="command">
      <span class="label">{label}</span>
      <div>
        <code ref={code}>
          {/* A line must not break inside a flag. */}
          {command
            .split(/(--\S+)/)
            .map((part, index) => (index % 2 ? <span key={`${index} ${part}`}>{part}</span> : part))}
        </code>
        <button type="button" onClick={copy}>
          <Icon name={result ? 'fine' : 'copy'} />
          <span aria-live="polite">{result ?? 'Copy'}</span>
          <span class="unseen">: {label}</span>
        </button>
      </div>
    </div>
  );
}
