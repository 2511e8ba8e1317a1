/** The name that commands have as members. */
export const COMMAND_NAME = 'reach:cli'
