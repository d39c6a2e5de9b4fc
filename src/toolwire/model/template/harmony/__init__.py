"""The prompt that `openai-harmony` writes, for a template that imitates it.

    declarations    tools as that library's TypeScript
    turns           the messages after the opening instructions
    evidence        whether a template is such an imitation, and how much of it is unedited
    renderer        puts those into what the template renders

The template still writes all of the wording: the system message, the headings and the generation prompt.
"""
