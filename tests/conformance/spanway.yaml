version: 1
sources:
  test:
    openapi: openapi.yaml
    base_url: ${FIXTURE_URL}
    writes: confirm
prompts:
  test_simple_prompt:
    description: A prompt without arguments
    text: Say hello.
  test_prompt_with_arguments:
    description: A prompt with arguments
    text: Compare {arg1} with {arg2}.
    arguments:
      arg1: {choices: [test one, test two]}
      arg2: {}
