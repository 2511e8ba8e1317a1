/**
 * What the matcher knows of English and Chinese before it sees a catalog. Entries are apart by
 * spaces, a hyphen joins the words of a phrase, and the longest phrase wins.
 */

const entries = (text: string): string[] => text.trim().split(/\s+/)

/** Verbs that ask for the same thing. English ones match in every inflection. */
export const ACTIONS = {
  read: entries(`query get fetch retrieve read look-up lookup look-for find search check show view list display see track status history
    查询 查看 查找 查 搜索 搜 找 获取 看看 看一下 显示 列出 状态 详情`),
  create: entries(`create add new make open file submit register insert generate set set-up raise place put write compose draft build
    创建 新建 新增 添加 增加 建立 提交 生成 设置 设定 注册 开通 建 加 设 写`),
  book: entries('book reserve reservation schedule 预订 预定 预约 预留 订 定 安排 預訂 預約 訂'),
  undo: entries(`cancel cancelation delete remove erase discard destroy purge wipe undo revert roll-back rollback revoke annul abort
    unbook unreserve unsubscribe unregister deregister uninstall rescind retract call-off get-rid
    取消 撤销 撤回 撤消 撤掉 撤了 去除 删除 删掉 删 移除 去掉 清除 清空 作废 废除 注销 退订 退掉 退房 退票 退 释放 解除 终止 回滚 卸载 放弃 撤銷 刪除 刪 退訂`),
  /** As `undo`, but often meant otherwise: a clear sky, a price drop, a new release. */
  drop: entries('clear drop release reverse void terminate scrap scratch ditch nix abandon forget take-off back-out'),
  refund: entries('refund reimburse money-back chargeback 退款 退钱 退费'),
  change: entries(`change update modify edit amend alter adjust rename reschedule rebook postpone extend move
    修改 更改 更新 变更 编辑 调整 改签 改期 推迟 延长 改`),
  start: entries('start enable activate resume turn-on switch-on 启动 开启 启用 打开 开始'),
  stop: entries('stop disable deactivate pause halt suspend close shut kill off turn-off switch-off 停止 停用 禁用 暂停 关闭 关掉 关上 关 停'),
  restart: entries('restart reboot 重启'),
  play: entries('play listen 播放 播 放 听 收听'),
  send: entries('send 发送 发'),
  pay: entries('pay payment charge 支付 付款 缴费 付'),
  buy: entries('buy purchase 购买 买入 买'),
  sell: entries('sell 出售 卖出 卖'),
  approve: entries('approve accept 批准 同意'),
  reject: entries('reject decline deny refuse 拒绝 驳回'),
  lock: entries('lock block freeze 锁定 冻结 上锁 锁'),
  unlock: entries('unlock unblock unfreeze 解锁 解冻 开锁'),
  increase: entries('increase turn-up 提高 调高 调大'),
  decrease: entries('decrease reduce lower turn-down 降低 减少 调低 调小'),
  deposit: entries('deposit 存款 存入'),
  withdraw: entries('withdraw withdrawal 取款 提现')
}

export type Action = keyof typeof ACTIONS

/** What else may serve a request for each action: a meeting is scheduled by what creates one, but not the other way round. */
export const SERVED_BY: Partial<Record<Action, Action[]>> = {
  create: ['send', 'start'],
  book: ['create', 'buy'],
  buy: ['book', 'pay'],
  send: ['create', 'pay'],
  start: ['create', 'play'],
  play: ['start'],
  undo: ['drop', 'stop'],
  drop: ['undo', 'stop'],
  stop: ['undo', 'drop'],
  increase: ['change'],
  decrease: ['change']
}

/** Actions that can be "made": a booking, a payment, a purchase. */
export const MADE: Action[] = ['book', 'pay', 'buy']

/** Actions that are never taken as implied: a request must name them. */
export const DRASTIC: Action[] = ['undo', 'drop', 'refund', 'stop', 'restart', 'sell', 'reject', 'unlock', 'withdraw']

/** Words that refuse what follows them. */
export const NEGATIONS = entries(`not dont doesnt didnt wont shouldnt mustnt never no-longer no-need no-more no avoid skip nevermind hold-off refrain instead-of rather-than
  不 别 別 勿 甭 无需 无须 没必要 禁止 算了`)

/** Words that join two verbs, as in "book or cancel". */
export const CONJUNCTIONS = entries('and or then 和 或 或者 并 及 与 然后')

/** Words that point at a thing that exists already, as in "my booking". */
export const POINTERS = entries('my our your his her their the this that existing 的')

/** Words that end the heart of a request and start its details, as in "a hotel in Rome". */
export const PREPOSITIONS = entries('in on at for from to into with by about between that as')

/** First words of a question that asks for information. "Can you" starts an order. */
export const QUESTIONS = entries('what whats which who whose when where why how hows is are was were does did has do')

/** The same for Chinese, where they stand anywhere. */
export const CHINESE_QUESTION = /什么|怎么|如何|多少|是否|有没有|是不是|[哪啥谁]|几[点号]|^(?!.*(能|可以)).*吗/

/** First words of a question that asks about a deed, and never for it. */
export const INQUESTS = entries('did has was were why who when')

/** Words that start an object, and so show that the word before is a verb. */
export const OBJECTS = entries('a an the my our this these some me all')

/** Words that say what cannot be done, besides the negations. */
export const LIMITS = entries('cannot cant except excluding')

/** Words after which a negation no longer holds. */
export const TURNS = entries('but so please just 请 但')

/** Words that give a direction, as in "English to Chinese". */
export const TOWARDS = entries('to into 成 到 为')

/** Words that tell little about which capability is meant. They match only as written. */
export const FILLERS = entries(`a an the this that these those some any each every all both other another such same own
  i me my mine myself we us our you your yours yourself he him his she her it its they them their there here im ive id ill youre whats hows lets thats
  am is are was were be been being do does did done have has had having can could would should will shall may might must cant cannot
  of to in on at by for from with without about into onto over under as than but if so because while up out also just very really too more most
  what which who whom whose when where why how whether much many
  please kindly hi hey ok okay want wanted need needs needed necessary anymore like wish help tell give let know provide able possible go going try trying use using
  looking interested something anything someone thing things way given based specific specifically including related regarding
  today tomorrow tonight yesterday now current currently latest next right info information tool service api agent app plugin
  dont-know dont-forget dont-understand dont-remember dont-care dont-mind do-not-know do-not-forget not-sure or-not no-later no-more-than ahead
  的 了 吗 呢 吧 啊 呀 我 你 您 他 她 它 们 请 请问 帮 帮忙 麻烦 给 把 是 在 有 个 一个 一下 一些 一间 一张 一份 这 那 要 想 需要 能 可以 什么 怎么 怎么样 如何 多少 哪 告诉 知道
  今天 明天 后天 昨天 今晚 现在 当前 最新 信息 服务 工具 指定 某 是不是 要不要 能不能 会不会 可不可以 有没有 是否 不知道 别忘 不要忘`)

/** Plain words that would otherwise be taken for a verb or a negation that they contain. */
export const PLAIN = entries(`news settings new-york time-off day-off days-off
  订单 订阅 訂單 定义 定位 确定 一定 规定 决定 稳定 特别 识别 类别 级别 区别 分别 性别 别的 别人 别墅 不错 不同 不过 不少 差不多 不超过
  关于 相关 有关 关键 关系 关注 海关 开关 发票 发生 发现 开发 出发 头发 发布 发音 发货 建议 建筑 设备 设计 加密 加油 参加 新加坡 加拿大 放假 开放 退休 退出 停车 调查 改善`)

/** Languages that a capability may be limited to, by their ISO 639-1 codes. */
export const LANGUAGES = entries('en zh fr de es ja ko ru pt ar nl pl sv tr vi th it hi')
