/**
 * A small thesaurus of what agents commonly deal with, written by a model. One topic a line: the
 * words that name it, a bar, then words that merely point to it. English words match in every
 * inflection. Things that must not be confused, such as hotels and flights, are separate topics.
 */
export const TOPICS = `
weather 天气 天氣 气象 | forecast temperature rain rainy snow sunny cloudy windy wind humidity storm umbrella fog precipitation celsius fahrenheit climate 预报 气温 温度 雨 雪 晴 刮风 湿度 伞 雾 冷 热 多少度
hotel motel hostel accommodation lodging 酒店 旅馆 宾馆 住宿 民宿 | room suite resort inn 房间 客房 入住
flight airfare 航班 机票 | fly airline airport plane airplane boarding layover luggage baggage 飞机 机场 航空 行李
railway train 火车 列车 高铁 | rail subway metro station bus ferry transit transport 地铁 车站 公交 车票 动车
taxi cab 出租车 打车 的士 | ride rideshare pickup transport 叫车 网约车 专车
travel trip journey 旅行 旅游 | vacation holiday itinerary tour tourist tourism sightseeing attraction destination visit hotel flight passport visa 行程 景点 度假 签证
map 地图 | direction route navigate navigation distance location locate nearby nearest address coordinates latitude 导航 路线 附近 位置 地址 距离 周边 在哪
traffic 路况 交通 | congestion jam commute highway road 堵 拥挤 高速
car vehicle automobile 汽车 车辆 | auto sedan suv truck dealer tire mileage 轮胎 驾驶
fuel petrol gasoline 汽油 燃油 | gas diesel 油价 柴油
restaurant eatery 餐厅 餐馆 饭店 | dine dining dinner lunch cafe bistro cuisine table takeaway takeout 外卖 吃饭 晚餐 午餐 菜单
recipe 食谱 菜谱 | cook bake ingredient dish meal oven roast grill fry 烹饪 做菜 做饭 做法 煮 烤 炒 炖 食材
nutrition diet 营养 饮食 | calorie protein carb vitamin fat vegan vegetarian meal food eat 热量 卡路里 减肥
fitness workout exercise 健身 锻炼 | gym muscle cardio yoga jogging 运动 跑步
health medical 健康 医疗 | doctor patient symptom disease medicine drug clinic clinical hospital treatment diagnosis therapy prescription 医生 医院 症状 药 疾病 挂号
calendar agenda 日历 日程 | meeting appointment event schedule 会议 开会 约会 活动 事件 行程
reminder remind 提醒 | remember memorize memory recall 记得 记住
alarm 闹钟 闹铃 | wake timer countdown 叫醒 起床 计时
time 时间 | clock date timezone datetime 几点 日期 时区 几号 星期几
task todo to-do 任务 待办 | checklist deadline project backlog chore 清单 列表 项目
note memo 笔记 备忘录 | notebook journal diary jot 日记
email mail e-mail 邮件 电邮 | inbox mailbox sender recipient 邮箱 收件箱
message sms 短信 消息 | chat conversation notification notify 聊天 对话 通知
phone telephone 电话 手机 | dial call 拨打
contact 联系人 | address-book phone-number 通讯录 号码 联系方式
social 社交 | tweet twitter facebook instagram tiktok linkedin hashtag follower post 微博 朋友圈 推特 帖子
news 新闻 | headline breaking newspaper journalist press happening current-events 头条 资讯 报道 时事 消息
politics political 政治 | election government parliament congress senate president minister vote 选举 政府
law legal 法律 | lawyer attorney court lawsuit statute regulation legislation contract rights 律师 法规 合同 诉讼
music song 音乐 歌曲 歌 | playlist album singer band artist melody jazz rock pop lyrics chord 歌手 专辑 曲 唱 摇滚
radio 电台 收音机 广播 | fm channel 频道 调频
podcast 播客 | episode 节目
movie film 电影 影片 | cinema tv television series actor netflix watch 影院 电视 演员 上映
video 视频 | youtube clip footage subtitle 字幕
image picture photo photograph 图片 照片 图像 | illustration drawing draw screenshot logo portrait crop resize 画 截图
audio sound 音频 声音 | voice speech speak recording transcribe transcript aloud volume 语音 录音 朗读 音量
game 游戏 | gaming gamer puzzle console multiplayer 玩
sport 体育 | football soccer basketball baseball tennis hockey league team player tournament 足球 篮球 比赛 球队
novel literature 小说 书籍 | author fiction chapter ebook audiobook story 书 作者 故事
art artwork 艺术 | painting museum gallery sculpture exhibition 博物馆 展览
joke 笑话 | funny humor laugh pun meme 搞笑 段子 幽默
finance financial 金融 财经 | invest investor investment stock share equity portfolio dividend market trading fund bond etf earnings nasdaq ticker asset crypto cryptocurrency bitcoin 股票 股价 股市 投资 基金 理财
crypto cryptocurrency 加密货币 | bitcoin ethereum blockchain nft wallet 比特币 区块链
currency forex 货币 汇率 外汇 | exchange-rate dollar euro yen pound yuan usd eur gbp jpy cny 美元 欧元 日元 英镑 人民币 兑换
bank 银行 | balance savings checking transaction transfer 余额 转账 交易
loan mortgage 贷款 | borrow lend debt interest-rate repayment credit 利率 还款 借
tax 税 | vat deduction irs 报税
invoice bill 发票 账单 | receipt billing 收据
expense 报销 开支 | spend spent budget 预算 花费
price cost pricing 价格 价钱 | cheap expensive fee quote 多少钱 费用 报价
discount coupon voucher 折扣 优惠券 优惠 | promo promotion deal bargain sale 促销 打折
shopping shop 购物 | buy purchase store cart retail product brand 商店 购物车 买
product merchandise goods 商品 产品 | item sku brand model 型号
inventory stock 库存 存货 | warehouse sku restock 仓库 有货
order 订单 訂單 | checkout 下单
shipment parcel package 快递 包裹 物流 | ship delivery deliver courier freight 配送 发货 运单
ticket 工单 | issue support helpdesk complaint incident bug 客服 投诉 故障
customer client 客户 顾客 | crm lead prospect sales 销售
user 用户 | account profile login signup member 账号 账户 登录
password passcode 密码 | credential pin 口令
review rating 评价 评论 | feedback opinion rated 评分 反馈
marketing advertising advertisement ad 营销 广告 | campaign audience promote ppc 推广
seo search-engine-optimization | keyword ranking backlink serp 关键词 排名
company business corporation 公司 企业 | firm startup enterprise industry organization 行业
job career 职位 招聘 求职 | hire hiring recruit vacancy employer employment interview candidate resume cv 面试 简历
employee staff 员工 | hr colleague personnel onboarding 人事 同事
salary wage payroll 工资 薪资 | paycheck payslip income bonus 收入 奖金
pto time-off 请假 休假 | leave vacation day-off 年假 病假
house property real-estate 房产 房子 | home apartment condo bedroom realtor landlord 公寓 房价 房源
rent rental lease 租 | tenant landlord 房东
insurance 保险 | premium deductible coverage claim 理赔 保单
charity nonprofit non-profit 慈善 公益 | donate donation volunteer ngo 捐
gift 礼物 | birthday anniversary christmas 生日
fashion clothing clothes 服装 衣服 | outfit wear dress shirt shoe jacket 穿搭
beauty cosmetics 美妆 化妆品 | makeup skincare skin hair 护肤
plant 植物 | garden flower soil seed crop 种植
course lesson 课程 | learn teach tutor tutorial study education student school university exam class 学习 教育 考试
research 研究 科研 | academic paper scholarly scientific journal citation publication thesis study 论文 文献 学术
astronomy outer-space 天文 太空 | space planet galaxy nasa moon mars satellite telescope 行星 宇宙
astrology horoscope 星座 占星 | zodiac tarot fortune 运势
translate translation translator 翻译 翻譯 译成 | language 语言 怎么说
summarize summary summarise summarization 总结 摘要 概括 | tldr condense recap overview key-points gist shorten 提炼
rewrite rephrase paraphrase 改写 润色 | polish proofread grammar reword essay wording 语法 校对
definition define 定义 | meaning dictionary word spell synonym 意思 含义 解释 词 拼写
sentiment 情感 | emotion tone mood positive negative 情绪 正面 负面
analyze analysis analyse analytics 分析 | insight statistics trend metric 统计
compare comparison 比较 对比 | versus vs difference 区别
recommend recommendation suggest suggestion 推荐 建议 | advice idea
calculate calculator calculation compute 计算 | math maths arithmetic formula equation sum plus minus multiply divide square-root percent 数学 等于 乘 除以 平方
convert conversion 转换 换算 | unit
chart graph plot 图表 | diagram visualize visualization histogram 可视化
document doc 文档 文件 | pdf docx attachment folder page 附件
spreadsheet 表格 | excel csv sheet column
report 报告 报表 | dashboard
database db 数据库 | sql query-language mysql postgres schema
code source-code 代码 | programming developer software python javascript java debug compile function script github git repo repository commit pull-request 编程 程序
server 服务器 | cluster container kubernetes docker cloud infrastructure cpu host linux deploy deployment devops 集群 部署 运维
log 日志 | monitor monitoring alert trace 监控 告警
security 安全 | vulnerability malware hack breach phishing threat 漏洞
website site webpage web-page 网站 网页 | web url link domain html blog browser online internet 网址 链接 域名
light lamp 灯 | bulb brightness dim bright 亮 暗 照明
thermostat 空调 恒温器 | heating heater air-conditioning 暖气
door 门 | gate garage 车库
printer print 打印 | scanner toner
`
